#include "ops/primitives/call.h"

#include "ops/primitives/kernel_writer.h"
#include "ops/recording/record.h"

namespace striate::primitives {

void call(std::string_view name, device::Routine routine, std::vector<Use> uses) {
  runtime::Label label{name};
  for (const Use& use : uses) label.bytes += use.array.nbytes();
  const std::size_t count = uses.size() + 1;
  if (routine.workspace_bytes > 0)
    uses.push_back({scratch(uses[0].array, {routine.workspace_bytes}, DType::UInt8), true});
  std::vector<runtime::Touch> touches;
  touches.reserve(uses.size());
  for (const Use& use : uses) touches.push_back({use.array.storage().get(), use.writes});
  const auto bind = [&]() -> device::Channel::Work {
    std::vector<device::Pointer> buffers(count);
    for (std::size_t i = 0; i < uses.size(); ++i)
      buffers[i] = {touches[i].storage->memory, uses[i].array.offset()};
    return [routine = std::move(routine), buffers = std::move(buffers)](device::Stream& stream) {
      stream.call(routine, buffers);
    };
  };
  runtime::QueueState& queue = current_queue_state(ops::device_state_of(uses[0].array));
  queue.start_kernel(touches, queue.submit_kernel(label, touches, std::cref(bind)));
}

}  // namespace striate::primitives
