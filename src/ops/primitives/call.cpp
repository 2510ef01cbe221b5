#include "ops/primitives/call.h"

#include "ops/recording/record.h"
#include "runtime/queue/kernel_task.h"

namespace striate::primitives {

void call(std::string_view name, device::Routine routine, const std::vector<Use>& uses) {
  runtime::KernelTask task(current_queue_state(ops::device_state_of(uses[0].array)), name);
  for (const Use& use : uses) task.add_array(use.array, use.writes);
  task.add_workspace(routine.workspace_bytes);
  task.run([&](std::vector<device::Pointer> buffers) {
    return [routine = std::move(routine), buffers = std::move(buffers)](device::Stream& stream) {
      stream.call(routine, buffers);
    };
  });
}

}  // namespace striate::primitives
