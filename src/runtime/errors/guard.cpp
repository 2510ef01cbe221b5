#include "runtime/errors/guard.h"

namespace striate::runtime {
namespace {

using fusion::Input;
using fusion::Node;

/// Each check adds three nodes to a guard.
constexpr std::size_t kMostChecks = 16;
/// More items than this should not each read a slot across the bus.
constexpr std::int64_t kFewElements = 1024;

Source view_of(const Array& array) { return {Input::Kind::View, array.dtype(), &array}; }

Array record_scalar(QueueState& queue, const Node& node, std::initializer_list<Source> sources) {
  Array result = make_array(queue.device(), Layout::of_scalar(), node.result);
  queue.record(node, sources, result);
  return result;
}

/// Records `reach[index]` as a gather, whose table is always read from memory, after the kernel
/// that writes it.
Array load(QueueState& queue, const Array& reach, std::int64_t index) {
  const Array table(reach.storage(), Layout::of_scalar(), reach.dtype(), reach.offset());
  return record_scalar(queue, {.kind = Node::Kind::Gather, .result = reach.dtype()},
                       {Source::of_integer(index),
                        {Input::Kind::Table, reach.dtype(), &table},
                        {Input::Kind::Reach, reach.dtype(), &reach}});
}

CheckList open_checks(std::span<Storage* const> inputs, std::span<Storage* const> destinations) {
  CheckList checks;
  for (Storage* input : inputs) {
    // An update in place of a spoiled array leaves it spoiled.
    if (destinations.size() == 1 && input == destinations[0]) continue;
    for (const std::shared_ptr<Check>& check : unsettled_checks(*input)) {
      if (std::ranges::count(checks, check) == 0) checks.push_back(check);
    }
  }
  std::ranges::sort(checks, {}, &Check::number);
  return checks;
}

}  // namespace

CheckList checks_before_store(const QueueState& queue, std::span<Storage* const> inputs,
                              std::span<Storage* const> destinations) {
  CheckList checks = open_checks(inputs, destinations);
  if (checks.empty()) return checks;
  DeviceState& device = queue.device();
  device.checks().settle();
  checks = open_checks(inputs, destinations);
  const auto can_guard = [&](const std::shared_ptr<Check>& check) {
    return !check->failed() && &check->queue->device() == &device;
  };
  bool guards = checks.size() <= kMostChecks && std::ranges::all_of(checks, can_guard);
  SharedChecks pending_checks;
  SharedChecks store_checks;
  for (Storage* destination : destinations) {
    const DeviceLock lock(*destination->device);
    collect_checks(pending_checks, store_checks, *destination);
    // A guard reads the destination, so a guarded store could not make a failed array valid again.
    guards &= !destination->failure &&
              !(pending_checks && std::ranges::any_of(*pending_checks, &Check::failed));
  }
  if (guards) return checks;
  // An earlier store that has failed comes first, so that one error is raised for a whole loop.
  resolve_checks(std::make_shared<const CheckList>(std::move(checks)), store_checks);
  return {};
}

Array all_pass(QueueState& queue, const CheckList& checks, std::int64_t elements) {
  const LibraryCall call;
  std::optional<Array> all;
  for (const std::shared_ptr<Check>& check : checks) {
    // To the tape, a check writes its slot's first word, so the view covers that and the serial.
    const Array serial = load(queue,
                              {check->slot->storage(), Layout::c_order({kSlotSerial + 1}),
                               DType::Int64, check->slot->offset()},
                              kSlotSerial);
    const Array passes =
        record_scalar(queue, {.kind = Node::Kind::Apply, .op = Op::NotEqual, .result = DType::Bool},
                      {view_of(serial), Source::of_integer(check->serial())});
    all = !all
              ? passes
              : record_scalar(
                    queue, {.kind = Node::Kind::Apply, .op = Op::BitwiseAnd, .result = DType::Bool},
                    {view_of(*all), view_of(passes)});
  }
  return elements <= kFewElements ? *all : load(queue, *all, 0);
}

void record_guarded(QueueState& queue, const CheckList& checks, const Node& node,
                    std::span<const Source> sources, const Array& output,
                    const fusion::FunctionRef* function) {
  const LibraryCall call;
  const Layout& layout = *output.layout();
  const Array value = make_array(
      queue.device(), Layout::packed(layout.shape(), layout.memory_order()), output.dtype());
  const Array passes = all_pass(queue, checks, output.size());
  const Array everywhere(passes.storage(), broadcast(passes.layout(), layout.shape()), DType::Bool);
  const Node choice{
      .kind = Node::Kind::Apply, .op = Op::Where, .result = output.dtype(), .origin = node.origin};
  const std::array choices{view_of(everywhere), view_of(value), view_of(output)};
  queue.record_together(
      std::array{Operation{node, sources, value, function}, Operation{choice, choices, output}});
}

device::Channel::Work guarded_work(CheckList checks, device::Channel::Work work) {
  return [checks = std::move(checks), work = std::move(work)](device::Stream& stream) {
    for (const std::shared_ptr<Check>& check : checks) {
      const Storage& slot = *check->slot->storage();
      std::array<std::int64_t, kSlotSerial + 1> copy{};
      if (!slot.host_reaches())
        stream.copy({copy.data(), 0, true}, {slot.memory, check->slot->offset()}, {sizeof copy});
      if (!slot.device->backend().is_host()) stream.signal(false)->wait();
      if (check->settled
              ? check->failed()
              : shows_failure(*check, slot.host_reaches() ? slot_address(*check) : copy.data()))
        return;
    }
    work(stream);
  };
}

}  // namespace striate::runtime
