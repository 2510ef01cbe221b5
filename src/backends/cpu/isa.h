#pragma once

#include <string_view>

#include "backends/cpu/blocks.h"
#include "codegen/llvm/processor.h"

namespace striate::cpu {

struct InstructionSet {
  std::string_view name;
  codegen::Processor processor;
  Blocks blocks;
};

/// The best that this processor has, or the lower one that `STRIATE_CPU_ISA` names.
const InstructionSet& instruction_set();

/// The block function that does an arithmetic, Convert, Math or Fold instruction; else null.
BlockFunction block_function(const ir::Kernel& kernel, ir::Id id,
                             Uniform uniform = Uniform::Neither);

}  // namespace striate::cpu
