// Atomics in lane loops. They go lane by lane, in order.

#include <algorithm>

#include "codegen/llvm/emitter.h"

namespace striate::codegen {
namespace {

using ir::AtomicKind;

constexpr LLVMAtomicOrdering kRelaxed = LLVMAtomicOrderingMonotonic;

bool is_used(const ir::Kernel& kernel, ir::Id id) {
  return reaches(kernel, kernel.body, [id](const ir::Instruction& user) {
    return std::ranges::count(user.operands, id) > 0;
  });
}

}  // namespace

/// What an atomic makes of an element.
LlvmValue Emitter::atomic_update(const ir::Instruction& atomic, LlvmValue old, LlvmValue value,
                                 LlvmValue expected) {
  const DType type = atomic.type;
  const auto bits = [&](LlvmValue x) {
    return module_.cast(LLVMBitCast, x, module_.bits_type(8 * itemsize(type)));
  };
  const auto replace_if = [&](LlvmValue condition) {
    return module_.select(condition, value, old);
  };
  switch (atomic.atomic) {
    case AtomicKind::Add: return module_.binary(is_float(type) ? LLVMFAdd : LLVMAdd, old, value);
    case AtomicKind::Min: return replace_if(compare(ir::Code::Less, type, value, old));
    case AtomicKind::Max: return replace_if(compare(ir::Code::Less, type, old, value));
    case AtomicKind::And: return module_.binary(LLVMAnd, old, value);
    case AtomicKind::Or: return module_.binary(LLVMOr, old, value);
    case AtomicKind::Xor: return module_.binary(LLVMXor, old, value);
    case AtomicKind::Exchange: return value;
    default: return replace_if(module_.compare(LLVMIntEQ, bits(old), bits(expected)));
  }
}

/// Replaces an element by `change(element)`, with no other thread's write between.
void Emitter::transact(const ir::Instruction& atomic, LlvmValue address,
                       const std::function<LlvmValue(LlvmValue)>& change) {
  const LLVMBuilderRef builder = module_.builder();
  const LlvmType type = module_.type(atomic.type);
  const int size = itemsize(atomic.type);
  // Only this thread reaches a local buffer.
  if (!is_passed(atomic)) {
    module_.store(change(module_.load(type, address, size)), address, size);
    return;
  }
  const LlvmType bits = module_.bits_type(8 * size);
  const LlvmValue first = module_.load(bits, address, size);
  LLVMSetOrdering(first, kRelaxed);
  const LlvmValue seen = module_.stack_slot(bits);
  module_.store(first, seen, size);
  module_.loop(module_.constant(DType::Bool, 1), std::identity(), [&](LlvmValue /*retries*/) {
    const LlvmValue old = module_.load(bits, seen, size);
    const LlvmValue changed = change(module_.cast(LLVMBitCast, old, type));
    const LlvmValue outcome = LLVMBuildAtomicCmpXchg(
        builder, address, old, module_.cast(LLVMBitCast, changed, bits), kRelaxed, kRelaxed, 0);
    module_.store(LLVMBuildExtractValue(builder, outcome, 0, ""), seen, size);
    return LLVMBuildNot(builder, LLVMBuildExtractValue(builder, outcome, 1, ""), "");
  });
}

Emitter::Parts Emitter::emit_atomic(ir::Id id) {
  const ir::Instruction& atomic = kernel_[id];
  const Dims& operands = atomic.operands;
  const LlvmType type = module_.type(atomic.type);
  const int size = itemsize(atomic.type);
  const LlvmValue results =
      is_used(kernel_, id)
          ? spill(Parts(copies_, LLVMConstNull(vector_type(atomic.type))), atomic.type)
          : nullptr;
  const auto keep = [&](LlvmValue lane, LlvmValue old) {
    if (results != nullptr) module_.store(old, module_.offset(results, type, lane), size);
  };

  const LlvmValue bits = active_bits(operands[1]);
  const auto run = [&] {
    const auto index_in = lane_reader(operands[0]);
    const auto value_in = lane_reader(operands[2]);
    const auto expected_in = lane_reader(operands[3]);
    const auto address_in = [&](LlvmValue lane) {
      return element(atomic, convert(index_in(lane), type_of(operands[0]), DType::Int64));
    };
    const auto update = [&](LlvmValue lane, LlvmValue old) {
      keep(lane, old);
      return atomic_update(atomic, old, value_in(lane), expected_in(lane));
    };
    if (!kernel_[operands[0]].varying) {
      // Cores contend for one element, so all the lanes go in one exchange.
      return transact(atomic, address_in(nullptr), [&](LlvmValue old) {
        const LlvmValue running = module_.stack_slot(type);
        module_.store(old, running, size);
        for_each_lane(bits, width(), [&](LlvmValue lane) {
          module_.store(update(lane, module_.load(type, running, size)), running, size);
        });
        return module_.load(type, running, size);
      });
    }
    const auto in_lane = [&](LlvmValue lane) {
      if (is_passed(atomic) && atomic.atomic == AtomicKind::Add && is_integer(atomic.type)) {
        return keep(lane, LLVMBuildAtomicRMW(module_.builder(), LLVMAtomicRMWBinOpAdd,
                                             address_in(lane), value_in(lane), kRelaxed, 0));
      }
      transact(atomic, address_in(lane), [&](LlvmValue old) { return update(lane, old); });
    };
    if (bits == nullptr || is_passed(atomic)) return for_each_lane(bits, width(), in_lane);
    module_.branch(
        is_full(bits), [&] { for_each_lane(nullptr, width(), in_lane); },
        [&] { for_each_lane(bits, width(), in_lane); });
  };
  bits == nullptr
      ? run()
      : module_.branch(module_.compare(LLVMIntNE, bits, LLVMConstNull(LLVMTypeOf(bits))), run);
  if (results == nullptr) return {};
  return reload(results, vector_type(atomic.type), atomic.type, copies_);
}

}  // namespace striate::codegen
