#include "backends/cpu/isa.h"

#include "core/error.h"
#include "core/settings.h"
#include "device/process/threads.h"
#include "ir/traits.h"

namespace striate::cpu {
namespace {

#define STRIATE_BLOCKS(isa) \
  { isa::arithmetic, isa::convert, isa::math, isa::fold, isa::copy, isa::thin_product }
constexpr InstructionSet kSets[] = {
    {"sse2", {"x86-64", 16, false, false, true}, STRIATE_BLOCKS(sse2)},
    {"avx2", {"x86-64-v3", 32, true, false, true}, STRIATE_BLOCKS(avx2)},
    {"avx512", {"x86-64-v4", 64, true, true, true}, STRIATE_BLOCKS(avx512)},
};
#undef STRIATE_BLOCKS

int best_level() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return 0;
  }
  const bool wide = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
  return wide ? 2 : 1;
}

const InstructionSet& choose() {
  const std::string limit = setting("STRIATE_CPU_ISA");
  if (limit.empty()) return kSets[best_level()];
  for (int level = 0; level < std::ssize(kSets); ++level) {
    if (kSets[level].name == limit) return kSets[std::min(level, best_level())];
  }
  fail<ValueError>("STRIATE_CPU_ISA is '{}'; expected sse2, avx2 or avx512", limit);
}

}  // namespace

const InstructionSet& instruction_set() {
  return device::on_first_use([] { return new InstructionSet(choose()); });
}

BlockFunction block_function(const ir::Kernel& kernel, ir::Id id, Uniform uniform) {
  using ir::Code;
  const Blocks& blocks = instruction_set().blocks;
  const ir::Instruction& instruction = kernel[id];
  switch (instruction.code) {
    case Code::Convert:
      return blocks.convert(kernel[instruction.operands[0]].type, instruction.type);
    case Code::Math:
      return blocks.math(static_cast<Op>(instruction.attribute), instruction.type).block;
    case Code::Fold:
      return blocks.fold(instruction.fold, kernel.buffers[instruction.attribute].type);
    default:
      if (!is_arithmetic(instruction.code)) return nullptr;
      return blocks.arithmetic(instruction.code, kernel[instruction.operands.back()].type, uniform);
  }
}

}  // namespace striate::cpu
