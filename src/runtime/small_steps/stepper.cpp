#include "runtime/small_steps/stepper.h"

#include "runtime/devices/device_state.h"

namespace striate::runtime {
namespace {

using fusion::StepForm;
using fusion::StepList;
using fusion::Tape;

/// A tape this long is a walk if it has this many layouts, or views of one storage.
constexpr std::size_t kLongTape = 64;
constexpr int kManyViews = 16;
/// This bounds the kernel's compile time.
constexpr std::size_t kMostForms = 32;

// Times on an H200, in nanoseconds.
constexpr std::int64_t kLaunchTime = 5000;
constexpr std::int64_t kStepTime = 500;
constexpr std::int64_t kElementsEachNanosecond = 4;

std::int64_t time_of(std::int64_t steps, std::int64_t work) {
  return 2 * kLaunchTime + steps * kStepTime + work / kElementsEachNanosecond;
}

bool runs_steps(const device::Backend& backend) {
  return backend.target().simt && backend.target().addresses && backend.info().has("host_memory");
}

bool has_many_views(const Tape& tape) {
  return std::ranges::any_of(tape.storages, [&](const fusion::StorageFacts& facts) {
    int count = 0;
    for (int id = facts.last_view; id >= 0 && count < kManyViews; id = tape.views[id].previous)
      ++count;
    return count == kManyViews;
  });
}

}  // namespace

std::optional<StepList> Stepper::list() const {
  std::optional<StepList> list =
      list_steps(queue_.recording().tape, queue_.device().backend().target());
  if (list && list->forms.size() > kMostForms) list.reset();
  return list;
}

std::optional<StepList> Stepper::list_for_walk() {
  std::optional<StepList> steps = walk();
  walking_ = steps.has_value();
  return steps;
}

std::optional<StepList> Stepper::walk() const {
  const Tape& tape = queue_.recording().tape;
  if (tape.nodes.size() < kLongTape || !runs_steps(queue_.device().backend())) return {};
  if (tape.layouts.size() >= kManyViews) return list();
  // A wide stencil has many views too, so its steps must take little longer than recording them.
  std::optional<StepList> steps = has_many_views(tape) ? list() : std::nullopt;
  if (steps && steps->work / kElementsEachNanosecond > std::ssize(tape.nodes) * kStepTime)
    return {};
  return steps;
}

std::optional<StepList> Stepper::list_in_place_of(std::int64_t launches) const {
  const std::int64_t nodes = std::ssize(queue_.recording().tape.nodes);
  if (time_of(nodes, 0) >= launches * kLaunchTime || !runs_steps(queue_.device().backend()))
    return {};
  std::optional<StepList> steps = list();
  if (steps && time_of(nodes, steps->work) >= launches * kLaunchTime) return {};
  return steps;
}

void Stepper::cover(std::span<const StepForm> forms) {
  std::vector<StepForm> wanted = forms_;
  for (const StepForm& form : forms) {
    if (!std::ranges::binary_search(forms_, form)) wanted.push_back(form);
  }
  if (wanted.size() == forms_.size()) return;
  // A program that has waited may have left the loop that needed the earlier forms.
  if (wanted.size() > kMostForms || queue_.channel().idle())
    wanted.assign(forms.begin(), forms.end());
  std::ranges::sort(wanted);
  forms_ = std::move(wanted);
}

device::Executable& Stepper::kernel() {
  Hasher key;
  key.add(forms_.data(), forms_.size());
  // A program that makes up formulas as it goes needs ever more kernels, so these can be evicted.
  const auto make = [&] { return generate(std::span(forms_)); };
  return *queue_.device().plans().primitive(key.digest(), make, false).executable;
}

device::Channel::Work Stepper::bind(const StepList& list, std::vector<device::Block>& blocks) {
  cover(list.forms);
  device::Executable& kernel = this->kernel();
  const Recording& recording = queue_.recording();
  std::vector<const std::byte*> starts(recording.storages.size());
  for (std::size_t id = 0; id < starts.size(); ++id) {
    const void* block = list.scratch[id] >= 0 ? blocks.back().get()
                        : list.homes[id] >= 0 ? blocks[list.homes[id]].get()
                                              : recording.storages[id]->memory;
    starts[id] = static_cast<const std::byte*>(block) + std::max<std::int64_t>(list.scratch[id], 0);
  }
  // With one size, the pool soon has all the pinned blocks that a loop needs.
  device::Pool& pinned = queue_.device().pool(MemoryKind::Host);
  void* const memory =
      blocks.emplace_back(pinned.allocate(fusion::kMostSteps * sizeof(fusion::Step))).get();
  encode(list, recording.tape, forms_, starts, static_cast<fusion::Step*>(memory));

  const int origin = recording.tape.nodes[list.nodes.back()].origin;
  return [&queue = queue_, &kernel, memory, count = std::uint64_t{list.steps.size()},
          profiler = origin != 0 ? Profiler::current() : nullptr, origin,
          bytes = origin != 0 ? bytes_moved(list, recording.tape) : 0](device::Stream& stream) {
    std::array<device::Pointer, fusion::kStepBuffers.size()> buffers;
    buffers.fill({memory});
    const auto run = [&] { stream.launch(kernel, 1, buffers, std::span(&count, 1)); };
    if (profiler == nullptr) return run();
    profiler->time(queue, stream, {"small steps", {}, std::max(origin, 0), bytes}, kernel.serial(),
                   run);
  };
}

}  // namespace striate::runtime
