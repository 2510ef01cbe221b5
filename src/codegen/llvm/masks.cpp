// Which lanes are active, and work that goes lane by lane.

#include "codegen/llvm/emitter.h"

namespace striate::codegen {
namespace {

int lane_count(LlvmType type) {
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? static_cast<int>(LLVMGetVectorSize(type))
                                                     : 1;
}

}  // namespace

/// With no registers for masks, LLVM packs a vector of bits that outlives its basic block, and
/// unpacks it at each use. So there a Bool is kept as comparisons give it, with a lane's bits
/// alike.
LlvmType Emitter::vector_type(DType type) const {
  const bool widens = type == DType::Bool && !processor_.has_predicates;
  return LLVMVectorType(module_.type(widens ? shape_.mask_type : type), shape_.lanes);
}

LlvmValue Emitter::to_mask(LlvmValue condition) {
  return module_.cast(LLVMSExt, condition, vector_type(DType::Bool));
}

LlvmValue Emitter::to_condition(LlvmValue mask) {
  if (processor_.has_predicates) return mask;
  return module_.compare(LLVMIntSLT, mask, LLVMConstNull(LLVMTypeOf(mask)));
}

LlvmValue Emitter::active(std::int64_t mask, int part) {
  if (mask == ir::kNone) return live_;
  const LlvmValue own = parts(mask)[part];
  return live_ == nullptr ? own : module_.binary(LLVMAnd, own, live_);
}

LlvmValue Emitter::bits_of(LlvmValue mask) {
  return module_.cast(LLVMBitCast, to_condition(mask), module_.bits_type(shape_.lanes));
}

LlvmValue Emitter::active_bits(std::int64_t mask) {
  if (mask == ir::kNone && live_ == nullptr) return nullptr;
  const LlvmType type = module_.bits_type(width());
  LlvmValue bits = LLVMConstNull(type);
  for (int part = 0; part < copies_; ++part) {
    const LlvmValue own = module_.cast(LLVMZExt, bits_of(active(mask, part)), type);
    const LlvmValue place = LLVMConstInt(type, static_cast<unsigned>(part * shape_.lanes), 0);
    bits = module_.binary(LLVMOr, bits, module_.binary(LLVMShl, own, place));
  }
  return bits;
}

LlvmValue Emitter::is_full(LlvmValue bits) {
  return module_.likely(module_.compare(LLVMIntEQ, bits, LLVMConstAllOnes(LLVMTypeOf(bits))));
}

LlvmValue Emitter::any(std::int64_t condition) {
  LlvmValue some = active(condition, 0);
  for (int part = 1; part < copies_; ++part)
    some = module_.binary(LLVMOr, some, active(condition, part));
  const LlvmValue bits = bits_of(some);
  return module_.compare(LLVMIntNE, bits, LLVMConstNull(LLVMTypeOf(bits)));
}

LlvmValue Emitter::spill(const Parts& value, DType type) {
  const LlvmType element = module_.type(type);
  const int lanes = lane_count(LLVMTypeOf(value[0]));
  const LlvmValue array = module_.scratch(type, lanes * static_cast<int>(value.size()));
  for (std::int64_t part = 0; part < std::ssize(value); ++part) {
    module_.store(value[part], module_.offset(array, element, module_.integer(part * lanes)),
                  itemsize(type));
  }
  return array;
}

Emitter::Parts Emitter::reload(LlvmValue array, LlvmType part_type, DType type, int count) {
  Parts value(count);
  for (std::int64_t part = 0; part < count; ++part) {
    const LlvmValue first = module_.integer(part * lane_count(part_type));
    value[part] =
        module_.load(part_type, module_.offset(array, module_.type(type), first), itemsize(type));
  }
  return value;
}

std::function<LlvmValue(LlvmValue)> Emitter::lane_reader(std::int64_t id) {
  if (id == ir::kNone) return [](LlvmValue) -> LlvmValue { return nullptr; };
  if (!kernel_[id].varying) return [value = scalar(id)](LlvmValue) { return value; };
  return [this, type = type_of(id), array = spill(values_[id], type_of(id))](LlvmValue lane) {
    const LlvmType element = module_.type(type);
    return module_.load(element, module_.offset(array, element, lane), itemsize(type));
  };
}

void Emitter::for_each_lane(LlvmValue bits, int count, const std::function<void(LlvmValue)>& body) {
  if (bits == nullptr) {
    const int unrolled = count % 4 == 0 ? 4 : 1;
    module_.loop(
        module_.integer(0),
        [&](LlvmValue lane) { return module_.compare(LLVMIntSLT, lane, module_.integer(count)); },
        [&](LlvmValue lane) {
          for (int turn = 0; turn < unrolled; ++turn) {
            body(lane);
            lane = module_.binary(LLVMAdd, lane, module_.integer(1));
          }
          return lane;
        });
    return;
  }
  const LlvmType word = module_.type(DType::Int64);
  module_.loop(
      module_.cast(LLVMZExt, bits, word),
      [&](LlvmValue rest) { return module_.compare(LLVMIntNE, rest, module_.integer(0)); },
      [&](LlvmValue rest) {
        body(module_.intrinsic("llvm.cttz", {word}, {rest, module_.constant(DType::Bool, 1)}));
        return module_.binary(LLVMAnd, rest, module_.binary(LLVMSub, rest, module_.integer(1)));
      });
}

}  // namespace striate::codegen
