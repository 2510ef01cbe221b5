// `with queue:` and `with default_device(device):`. The library's scopes must end in reverse order,
// but a generator or a coroutine can leave its block while a later one is still open.

#include <algorithm>
#include <memory>
#include <variant>
#include <vector>

#include "bindings/casters.h"
#include "core/error.h"

namespace striate::python {
namespace {

using Target = std::variant<Device, Queue>;

/// One `with` block, whose scope can be closed and opened again when an outer block ends first.
class Block {
 public:
  explicit Block(Target target) : target_(std::move(target)) { open(); }

  const Target& target() const { return target_; }
  void open() {
    if (const Queue* queue = std::get_if<Queue>(&target_)) {
      scope_.emplace<QueueScope>(*queue);
    } else {
      scope_.emplace<DeviceScope>(std::get<Device>(target_));
    }
  }
  void close() { scope_.emplace<std::monostate>(); }

 private:
  Target target_;
  std::variant<std::monostate, DeviceScope, QueueScope> scope_;
};

/// This thread's open blocks, outermost first. The blocks that a thread never leaves are leaked,
/// since closing them as it ends could touch thread-local state of the library that is already
/// gone.
thread_local std::vector<Block*> blocks;

Target to_target(nb::handle object) {
  return nb::isinstance<Queue>(object) ? Target(to_queue(object)) : Target(to_device(object));
}

void enter_block(nb::handle object) { blocks.push_back(new Block(to_target(object))); }

/// Ends this thread's innermost block of the target, and leaves those inside it in force.
void leave_block(nb::handle object) {
  const auto found =
      std::ranges::find(blocks.rbegin(), blocks.rend(), to_target(object), &Block::target);
  if (found == blocks.rend()) {
    fail<Error>(
        "this thread is in no `with` block of {}: a block must end on the thread that began it, so "
        "finish a generator that holds one there, or pass queue= or device= instead",
        nb::repr(object).c_str());
  }
  const std::unique_ptr<Block> ended(*found);
  std::for_each(blocks.rbegin(), found + 1, [](Block* block) { block->close(); });
  const auto inner = blocks.erase(found.base() - 1);
  std::for_each(inner, blocks.end(), [](Block* block) { block->open(); });
}

}  // namespace

void bind_scopes(nb::module_& module) {
  module.def("enter_block", enter_block);
  module.def("leave_block", leave_block);
}

}  // namespace striate::python
