#include "ir/passes/passes.h"

#include "ir/traits.h"

namespace striate::ir {
namespace {

/// One backward sweep. Returns whether anything in the block is needed.
bool mark(const Kernel& kernel, const std::vector<Id>& block, std::vector<bool>& needed,
          bool& changed) {
  bool any = false;
  for (auto id = block.rbegin(); id != block.rend(); ++id) {
    const Instruction& instruction = kernel[*id];
    if (mark(kernel, instruction.body, needed, changed) || writes_memory(instruction.code) ||
        traits(instruction.code).category == Category::Sync || instruction.code == Code::Leave ||
        (instruction.code == Code::Assign && needed[instruction.operands[0]])) {
      needed[*id] = true;
    }
    if (!needed[*id]) continue;
    any = true;
    for (const Id inner : instruction.body) {
      if (kernel[inner].code != Code::Exit || needed[inner]) continue;
      needed[inner] = changed = true;
    }
    for (const std::int64_t operand : instruction.operands) {
      if (operand == kNone || needed[operand]) continue;
      needed[operand] = true;
      // The sweep may have passed assignments to this variable later in a loop.
      changed |= kernel[operand].code == Code::Variable;
    }
  }
  return any;
}

}  // namespace

void remove_dead_code(Kernel& kernel) {
  std::vector<bool> needed(kernel.instructions.size());
  for (const Id result : kernel.results) needed[result] = true;
  for (bool changed = true; changed;) {
    changed = false;
    mark(kernel, kernel.body, needed, changed);
  }
  const auto dead = [&](Id id) { return !needed[id]; };
  std::erase_if(kernel.body, dead);
  for (Instruction& instruction : kernel.instructions) {
    std::erase_if(instruction.body, dead);
    if (writes_memory(instruction.code)) kernel.buffers[instruction.attribute].written = true;
  }
}

std::vector<int> remove_unused_arguments(Kernel& kernel) {
  std::vector<int> used;
  std::vector<DType> types;
  // The builder declares arguments in order, in the outermost block.
  for (const Id id : kernel.body) {
    Instruction& instruction = kernel.instructions[id];
    if (instruction.code != Code::Argument) continue;
    used.push_back(static_cast<int>(instruction.attribute));
    instruction.attribute = types.size();
    types.push_back(instruction.type);
  }
  kernel.arguments = std::move(types);
  return used;
}

}  // namespace striate::ir
