// Atomics in lane loops. They go lane by lane, in order.

#include <algorithm>

#include "codegen/vector_c_printer.h"

namespace striate::codegen {
namespace {

using ir::AtomicKind;

bool is_used(const ir::Kernel& kernel, ir::Id id) {
  return reaches(kernel, kernel.body, [id](const ir::Instruction& user) {
    return std::ranges::count(user.operands, id) > 0;
  });
}

}  // namespace

/// What an atomic makes of the element `x`.
std::string VectorPrinter::atomic_update(const ir::Instruction& instruction,
                                         const std::string& value,
                                         const std::string& expected) const {
  const DType bits = unsigned_type(itemsize(instruction.type));
  switch (instruction.atomic) {
    case AtomicKind::Add: return "x + " + value;
    case AtomicKind::Min: return fmt::format("{0} < x ? {0} : x", value);
    case AtomicKind::Max: return fmt::format("{0} > x ? {0} : x", value);
    case AtomicKind::And: return "x & " + value;
    case AtomicKind::Or: return "x | " + value;
    case AtomicKind::Xor: return "x ^ " + value;
    case AtomicKind::Exchange: return value;
    default:
      return fmt::format("{} == {} ? {} : x", reinterpret("x", instruction.type, bits),
                         reinterpret(expected, instruction.type, bits), value);
  }
}

/// Prints `change`, which turns `x` from the old value of the element into the new one.
void VectorPrinter::print_transaction(const ir::Instruction& instruction, const std::string& target,
                                      const std::function<void()>& change) {
  const std::string_view type = type_name(instruction.type);
  // Only this thread reaches a local buffer.
  if (!is_passed(instruction)) {
    line("{} x = {};", type, target);
    change();
    return line("{} = x;", target);
  }
  line("{} old, x;", type);
  line("__atomic_load(&{}, &old, __ATOMIC_RELAXED);", target);
  open("do");
  line("x = old;");
  change();
  close();
  line("while (!__atomic_compare_exchange(&{}, &old, &x, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED));",
       target);
}

void VectorPrinter::print_atomic(ir::Id id) {
  const ir::Instruction& instruction = kernel_[id];
  const Dims& operands = instruction.operands;
  const int count = part_count(instruction.type);
  const bool used = is_used(kernel_, id);
  if (used) line("{} r{}[{}] = {{}};", vector(instruction.type), id, count);
  const std::string keep =
      used ? fmt::format("(({}*)r{})[i] = ", type_name(instruction.type), id) : "";

  const std::string bits = mask_bits(operands[1], 0, width_);
  open("{}", bits.empty() ? "" : fmt::format("if ({} != 0)", bits));
  const std::string target =
      fmt::format("p{}[{}]", instruction.attribute, lane_value(operands[0], "indices"));
  const std::string value = lane_value(operands[2], "values");
  const std::string expected = operands[3] == ir::kNone ? "" : lane_value(operands[3], "expected");
  const auto update = [&] {
    if (used) line("{}x;", keep);
    line("x = {};", atomic_update(instruction, value, expected));
  };
  if (!kernel_[operands[0]].varying) {
    // Cores contend for one element, so all the lanes go in one exchange.
    print_transaction(instruction, target, [&] {
      open_lane_by_lane(bits, width_);
      update();
      close();
    });
  } else if (!is_passed(instruction)) {
    for_each_lane(bits, [&] { print_transaction(instruction, target, update); });
  } else {
    open_lane_by_lane(bits, width_);
    if (instruction.atomic == AtomicKind::Add && is_integer(instruction.type)) {
      line("{}__atomic_fetch_add(&{}, {}, __ATOMIC_RELAXED);", keep, target, value);
    } else {
      print_transaction(instruction, target, update);
    }
    close();
  }
  close();
  if (used) define(id, each(count, [&](int i) { return fmt::format("r{}[{}]", id, i); }));
}

}  // namespace striate::codegen
