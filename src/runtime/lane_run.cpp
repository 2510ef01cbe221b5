// How a lane's tape becomes a task: its plan, its memory and its launches.

#include <utility>

#include "device/counters.h"
#include "runtime/engine.h"
#include "runtime/stepper.h"
#include "striate/error.h"

namespace striate::runtime {
namespace {

/// A plan with its arguments, which no longer needs the tape.
struct Launches {
  const Lane* lane;
  std::shared_ptr<const CompiledPlan> compiled;
  std::vector<device::Pointer> pointers = {};
  std::vector<std::uint64_t> words = {};
  /// Where each launch's words end.
  std::vector<std::size_t> word_ends = {};
  std::shared_ptr<Profiler> profiler = Profiler::current();

  void operator()(device::Stream& stream) const {
    std::size_t pointer = 0;
    std::size_t word = 0;
    for (std::size_t i = 0; i < word_ends.size(); ++i) {
      const fusion::Launch& launch = compiled->plan.launches[i];
      device::Executable& kernel = *compiled->kernels[i];
      const auto run = [&] {
        stream.launch(kernel, launch.groups,
                      std::span(pointers).subspan(pointer, launch.buffers.size()),
                      std::span(words).subspan(word, word_ends[i] - word));
      };
      if (profiler == nullptr || launch.origin == 0) {
        run();
      } else {
        const std::string reason(i > 0 ? launch.reason : "");
        profiler->time(*lane, stream,
                       {compiled->names[i], reason, std::max(launch.origin, 0), launch.bytes},
                       kernel.serial(), run);
      }
      pointer += launch.buffers.size();
      word = word_ends[i];
    }
  }
};

Launches with_arguments(const Lane& lane, std::shared_ptr<const CompiledPlan> compiled,
                        const Recording& recording, const std::vector<device::Block>& blocks) {
  const fusion::Tape& tape = recording.tape;
  const fusion::Plan& plan = compiled->plan;
  Launches bound{&lane, std::move(compiled)};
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

void Lane::run(Event* event) {
  if (recording_.tape.nodes.empty()) return;
  if (std::shared_ptr<void> kernels = engine_.plans().shed())
    retire(std::move(kernels), engine_.all_work());
  recording_.update_facts();
  Unstored unstored;
  try {
    while (!try_run(unstored, event)) {
    }
  } catch (const std::exception&) {
    for (const fusion::Node& node : recording_.tape.nodes) {
      recording_.storages[recording_.tape.views[node.output].storage]->failure =
          std::current_exception();
    }
    if (!unreported_) unreported_ = std::current_exception();
  }
  for (const auto& [storage, failure] : unstored) recording_.storages[storage]->failure = failure;
  recording_.clear();
}

bool Lane::try_run(Unstored& unstored, Event* event) {
  bool any_failed = false;
  for (const std::shared_ptr<Storage>& storage : recording_.storages) {
    if (!storage->failure) storage->failure = storage->uses.writer().failure();
    any_failed |= storage->failure != nullptr;
  }
  if (any_failed) recording_.spread_failures();
  std::optional<fusion::StepList> steps = stepper_->list_for_walk();
  std::shared_ptr<const CompiledPlan> compiled;
  if (!steps) {
    PlanCache::Found found = engine_.plans().get(recording_.tape);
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
      blocks.push_back(engine_.pool().allocate(bytes, &channel_));
    }
  } catch (const MemoryError&) {
    const auto homes = std::span(placement.homes).first(recording_.storages.size());
    const auto last = std::find(homes.rbegin(), homes.rend(), std::ssize(blocks));
    if (last == homes.rend()) throw;
    if (!unreported_) unreported_ = std::current_exception();
    // If only its handles needed it in memory, its readers on this tape can still do without.
    const int victim = static_cast<int>(homes.rend() - last) - 1;
    if (std::exchange(recording_.tape.storages[victim].live, false)) {
      unstored.emplace_back(victim, std::current_exception());
    } else {
      // Whoever is told of the first attempt's failure has been told of this one.
      const auto first = std::ranges::find(unstored, victim, &Unstored::value_type::first);
      recording_.storages[victim]->failure =
          first != unstored.end() ? first->second : std::current_exception();
    }
    return false;
  }
  launch(
      placement,
      steps ? stepper_->bind(*steps, blocks) : with_arguments(*this, compiled, recording_, blocks),
      blocks, event);
  device::counters().launches += steps ? 1 : std::ssize(compiled->plan.launches);
  return true;
}

void Lane::launch(const fusion::Placement& placement, device::Channel::Work work,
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
      engine_.backend().is_host() ? device::Channel::Pace::Slow : device::Channel::Pace::Quick;
  device::Uses uses;
  uses.write({&channel_, add_task(touches, std::move(work), pace, event)});

  for (device::Block& block : blocks) block.set_uses(uses);
  for (std::size_t id = 0; id < tape.storages.size(); ++id) {
    if (tape.storages[id].live && homes[id] >= 0)
      recording_.storages[id]->adopt(std::move(blocks[homes[id]]));
  }
}

}  // namespace striate::runtime
