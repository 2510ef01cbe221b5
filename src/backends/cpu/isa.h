#pragma once

#include <string_view>

#include "backends/cpu/blocks.h"
#include "codegen/llvm/processor.h"

namespace striate::cpu {

/// A level of x86-64 or aarch64: its name, its description for the code generator, and the block
/// functions that were built for it.
struct InstructionSet {
  std::string_view name;
  codegen::Processor processor;
  Blocks blocks;
};

/// The best instruction set that this processor has, or the lower one that `STRIATE_CPU_ISA` names.
/// It is chosen once. Throws ValueError for an unknown name.
const InstructionSet& instruction_set();

/// The block function for an arithmetic, Convert, Math or Fold instruction, and null for any other.
BlockFunction block_function(const ir::Kernel& kernel, ir::Id id,
                             Uniform uniform = Uniform::Neither);

}  // namespace striate::cpu
