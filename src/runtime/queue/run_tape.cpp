// How a queue's tape becomes a task: its plan, its memory and its launches.

#include <utility>

#include "device/counters.h"
#include "fusion/cuts.h"
#include "runtime/devices/device_state.h"
#include "runtime/errors/failed_nodes.h"
#include "runtime/small_steps/stepper.h"
#include "striate/error.h"

namespace striate::runtime {
namespace {

/// A plan with its arguments, which no longer needs the tape.
struct Launches {
  const QueueState* queue;
  std::shared_ptr<const CompiledPlan> compiled;
  std::vector<device::Pointer> pointers = {};
  std::vector<std::uint64_t> words = {};
  /// Where each launch's words end.
  std::vector<std::size_t> word_ends = {};
  std::shared_ptr<Profiler> profiler = Profiler::current();

  void operator()(device::Stream& stream) const {
    std::size_t pointer = 0;
    std::size_t word = 0;
    std::vector<device::KernelLaunch> banded;
    for (std::size_t i = 0; i < word_ends.size(); ++i) {
      const fusion::Launch& launch = compiled->plan.launches[i];
      device::Executable& kernel = *compiled->kernels[i];
      const auto buffers = std::span(pointers).subspan(pointer, launch.buffers.size());
      const auto own_words = std::span(words).subspan(word, word_ends[i] - word);
      pointer += launch.buffers.size();
      word = word_ends[i];
      const auto run = [&] { stream.launch(kernel, launch.groups, buffers, own_words); };
      if (profiler != nullptr && launch.origin != 0) {
        const std::string reason(i > 0 ? launch.reason : "");
        profiler->time(*queue, stream,
                       {compiled->names[i], reason, std::max(launch.origin, 0), launch.bytes},
                       kernel.serial(), run);
      } else if (profiler == nullptr && launch.in_bands) {
        banded.push_back({&kernel, launch.groups, buffers, own_words, &*launch.footprint});
        if (!launch.ends_bands) continue;
        stream.launch_in_bands(banded);
        banded.clear();
      } else {
        run();
      }
    }
  }
};

Launches with_arguments(const QueueState& queue, std::shared_ptr<const CompiledPlan> compiled,
                        const Recording& recording, const std::vector<device::Block>& blocks) {
  const fusion::Tape& tape = recording.tape;
  const fusion::Plan& plan = compiled->plan;
  Launches bound{&queue, std::move(compiled)};
  for (const fusion::Launch& launch : plan.launches) {
    for (const fusion::Binding& binding : launch.buffers) {
      const int home = plan.homes[binding.storage];
      bound.pointers.push_back(
          {home >= 0 ? blocks[home].get() : recording.storages[binding.storage]->memory,
           binding.offset + (binding.anchor >= 0 ? tape.views[binding.anchor].offset : 0)});
    }
    bound.words.insert(bound.words.end(), launch.sizes.begin(), launch.sizes.end());
    for (const int id : launch.constants) {
      bound.words.push_back(tape.constants[id].value.re);
      if (is_complex(tape.constants[id].dtype)) bound.words.push_back(tape.constants[id].value.im);
    }
    bound.word_ends.push_back(bound.words.size());
  }
  return bound;
}

}  // namespace

void QueueState::run(Event* event) {
  if (recording_.tape.nodes.empty()) return;
  if (std::shared_ptr<void> kernels = device_.plans().shed())
    retire(std::move(kernels), device_.all_work());
  const std::size_t spared = later_.size();
  while (true) {
    if (const int cut = run_or_cut(event); cut > 0) {
      later_.push_back(recording_.split(cut));
      continue;
    }
    recording_.clear();
    if (later_.size() == spared) return;
    recording_ = std::move(later_.back());
    later_.pop_back();
  }
}

void QueueState::run_first(int count) {
  later_.push_back(recording_.split(count));
  run();
  recording_ = std::move(later_.back());
  later_.pop_back();
}

int QueueState::run_or_cut(Event* event) {
  fusion::Tape& tape = recording_.tape;
  FailedNodes failed(*this, recording_, later_);
  const auto halve = [&] {
    return fusion::EagerMemory(tape).cut_between(0, static_cast<int>(tape.nodes.size()));
  };
  failed.drop_users();
  recording_.update_facts();
  // Arrays that could get no memory, and were stored only for their handles. They fail, but their
  // readers on this tape can still inline them.
  std::vector<Shortage> unstored;
  while (true) {
    std::optional<Shortage> shortage;
    try {
      shortage = try_run(event);
    } catch (const DeviceError&) {
      if (tape.nodes.size() > 1) return halve();
      failed.drop_all(std::current_exception());
    } catch (const std::exception&) {
      failed.drop_all(std::current_exception());
    }
    if (!shortage) break;
    const int victim = shortage->storage;
    if (tape.nodes.size() > 1 && (victim < 0 || might_fit(victim))) return halve();
    if (victim < 0) {
      failed.drop_all(shortage->failure);
    } else if (std::exchange(tape.storages[victim].live, false)) {
      unstored.push_back(*shortage);
    } else {
      const auto first = std::ranges::find(unstored, victim, &Shortage::storage);
      failed.drop_storage(victim, (first != unstored.end() ? *first : *shortage).failure);
    }
  }
  for (const auto& [storage, failure] : unstored) {
    recording_.storages[storage]->failure = failure;
    add_unraised(*this, failure);
  }
  return 0;
}

bool QueueState::might_fit(int storage) {
  const std::int64_t bytes = recording_.storages[storage]->bytes;
  if (bytes > device_.backend().info().max_allocation_bytes) return false;
  if (recording_.dropped().count > 0) return true;
  try {
    device_.pool().allocate(bytes, &channel_);
    return true;
  } catch (const MemoryError&) {
    return false;
  }
}

std::optional<QueueState::Shortage> QueueState::try_run(Event* event) {
  std::optional<fusion::StepList> steps = stepper_->list_for_walk();
  std::shared_ptr<const CompiledPlan> compiled;
  if (!steps) {
    PlanCache::Found found = device_.plans().get(recording_.tape);
    if (immediate_) immediate_->note_plan(recording_.tape, found.cached);
    compiled = std::move(found.compiled);
    steps = stepper_->list_in_place_of(std::ssize(compiled->plan.launches));
  }
  const auto& placement = steps ? static_cast<const fusion::Placement&>(*steps) : compiled->plan;

  // All memory comes first, so that nothing has run if some is lacking.
  std::vector<device::Block> blocks;
  blocks.reserve(placement.blocks.size() + 1);
  try {
    for (const std::int64_t bytes : placement.blocks) {
      blocks.push_back(device_.pool().allocate(bytes, &channel_));
    }
  } catch (const MemoryError&) {
    int largest = -1;
    for (int id = 0; id < std::ssize(recording_.storages); ++id) {
      if (placement.homes[id] == std::ssize(blocks) &&
          recording_.storages[id]->bytes == placement.blocks[blocks.size()])
        largest = id;
    }
    return Shortage{largest, std::current_exception()};
  }
  launch(
      placement,
      steps ? stepper_->bind(*steps, blocks) : with_arguments(*this, compiled, recording_, blocks),
      blocks, event);
  device::counters().launches += steps ? 1 : std::ssize(compiled->plan.launches);
  return std::nullopt;
}

void QueueState::launch(const fusion::Placement& placement, device::Channel::Work work,
                        std::vector<device::Block>& blocks, Event* event) {
  const fusion::Tape& tape = recording_.tape;
  const std::vector<int>& homes = placement.homes;
  std::vector<bool> written(tape.storages.size());
  for (const fusion::Node& node : tape.nodes) written[tape.views[node.output].storage] = true;
  std::vector<Touch> touches;
  for (std::size_t id = 0; id < tape.storages.size(); ++id) {
    const bool stays = tape.storages[id].live && homes[id] >= 0;
    if (tape.storages[id].resident || stays)
      touches.push_back({recording_.storages[id].get(), written[id] || stays});
  }

  const auto pace =
      device_.backend().is_host() ? device::Channel::Pace::Slow : device::Channel::Pace::Quick;
  // If a tape runs in parts, its event starts with the first part.
  EventState draft;
  if (event != nullptr && event->state() != nullptr) draft.start = event->state()->start;
  device::Uses uses;
  uses.write({&channel_, add_task(touches, std::move(work), pace, event, std::move(draft))});

  for (device::Block& block : blocks) block.set_uses(uses);
  for (std::size_t id = 0; id < tape.storages.size(); ++id) {
    if (tape.storages[id].live && homes[id] >= 0)
      recording_.storages[id]->adopt(std::move(blocks[homes[id]]));
  }
}

}  // namespace striate::runtime
