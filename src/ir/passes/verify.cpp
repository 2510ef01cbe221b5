#include "core/error.h"
#include "ir/passes/passes.h"
#include "ir/traits.h"

namespace striate::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Kernel& kernel) : kernel_(kernel), visible_(kernel.instructions.size()) {}

  void check_block(const std::vector<Id>& block, bool in_lanes) {
    for (const Id id : block) {
      const Instruction& instruction = kernel_[id];
      for (const std::int64_t operand : instruction.operands) {
        ensure(operand == kNone || visible_[operand], "operands are in scope");
      }
      check_types(instruction);
      check_form(instruction, in_lanes);
      visible_[id] = true;
      check_block(instruction.body, in_lanes || instruction.code == Code::Lanes);
      if (traits(instruction.code).category == Category::Control) visible_[id] = false;
    }
    for (const Id id : block) visible_[id] = false;
  }

 private:
  void check_types(const Instruction& instruction) const {
    const Code code = instruction.code;
    const auto type = [&](int i) { return kernel_[instruction.operands[i]].type; };
    ensure(!is_complex(instruction.type), "values are real");
    const Category category = traits(code).category;
    const Domain domain = traits(code).domain;
    if (category == Category::Unary || has_two_like_operands(code)) {
      ensure(type(0) != DType::Float16, "float16 is widened before arithmetic");
      ensure(category == Category::Unary || type(0) == type(1), "operands have one type");
      ensure(domain != Domain::Floats || is_float(type(0)), "rounding and roots take floats");
      ensure(domain != Domain::Integers || !is_float(type(0)), "bit operations take integers");
    }
    if (accesses_memory(code)) ensure(is_integer(type(0)), "indices are integers");
    switch (code) {
      case Code::Select:
        return ensure(type(0) == DType::Bool && type(1) == type(2), "select has matching arms");
      case Code::Bitcast:
        return ensure(itemsize(type(0)) == itemsize(instruction.type), "a bitcast keeps the size");
      case Code::Store:
      case Code::StoreVector:
      case Code::StoreLanes:
      case Code::Atomic:
        return ensure(type(2) == kernel_.buffers[instruction.attribute].type,
                      "stored values have the buffer's type");
      case Code::Assign: return ensure(type(0) == type(1), "a variable keeps its type");
      default: return;
    }
  }

  void check_form(const Instruction& instruction, bool in_lanes) const {
    const auto varies = [&](int i) { return kernel_[instruction.operands[i]].varying; };
    const bool items = kernel_.group_size > 0;
    switch (instruction.code) {
      case Code::ItemId:
      case Code::Shuffle:
      case Code::ShuffleFrom:
      case Code::Match:
      case Code::GridBarrier:
      case Code::LoadVector:
      case Code::StoreVector: return ensure(items, "group instructions have a group");
      case Code::Barrier: return ensure(!in_lanes, "barriers stand between lane loops");
      case Code::If:
      case Code::Exit: return ensure(items || !varies(0), "lanes have uniform control flow");
      case Code::Lanes:
      case Code::Fold: return ensure(!items && !in_lanes, "lane loops and folds do not nest");
      case Code::Leave:
        ensure(visible_[instruction.attribute], "a leave is inside its block");
        [[fallthrough]];
      case Code::Block:
      case Code::Call:
      case Code::CallMath:
      case Code::Overflows:
        return ensure(!items && !in_lanes, "jumps and calls stand outside lane loops");
      case Code::LoadLanes:
      case Code::StoreLanes:
        return ensure(in_lanes && !varies(0) && !varies(1), "lane accesses are affine");
      case Code::For: return ensure(!varies(0) && !varies(1) && !varies(2), "loops are uniform");
      case Code::Assign:
        return ensure(varies(0) || !varies(1), "a uniform variable takes uniform values");
      default: return;
    }
  }

  const Kernel& kernel_;
  std::vector<bool> visible_;
};

}  // namespace

void verify(const Kernel& kernel) { Verifier(kernel).check_block(kernel.body, false); }

}  // namespace striate::ir
