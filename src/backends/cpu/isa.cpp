#include "backends/cpu/isa.h"

#include "core/error.h"
#include "core/settings.h"
#include "device/process/threads.h"
#include "ir/traits.h"

namespace striate::cpu {
namespace {

#define STRIATE_BLOCKS(isa) \
  { isa::arithmetic, isa::convert, isa::math, isa::fold, isa::copy, isa::thin_product }

#if defined(__aarch64__)
// It needs no streaming stores, since Arm's cores notice a run of whole lines by themselves.
constexpr InstructionSet kSets[] = {
    {"neon",
     {.name = "generic", .vector_bytes = 16, .has_fma = true, .rounds_integers_twice = true},
     STRIATE_BLOCKS(neon)},
};
constexpr std::string_view kNames = "neon";

int best_level() { return 0; }
#else
constexpr std::string_view kStoreFence = "llvm.x86.sse.sfence";
constexpr InstructionSet kSets[] = {
    {"sse2", {"x86-64", 16, false, false, kStoreFence}, STRIATE_BLOCKS(sse2)},
    {"avx2", {"x86-64-v3", 32, true, false, kStoreFence}, STRIATE_BLOCKS(avx2)},
    {"avx512", {"x86-64-v4", 64, true, true, kStoreFence}, STRIATE_BLOCKS(avx512)},
};
constexpr std::string_view kNames = "sse2, avx2 or avx512";

int best_level() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return 0;
  }
  const bool wide = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
  return wide ? 2 : 1;
}
#endif
#undef STRIATE_BLOCKS

const InstructionSet& choose() {
  const std::string limit = setting("STRIATE_CPU_ISA");
  if (limit.empty()) return kSets[best_level()];
  for (int level = 0; level < std::ssize(kSets); ++level) {
    if (kSets[level].name == limit) return kSets[std::min(level, best_level())];
  }
  fail<ValueError>("STRIATE_CPU_ISA is '{}'; expected {}", limit, kNames);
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
