// Arithmetic, comparisons and conversions.

#include <bit>
#include <cmath>

#include "codegen/llvm/emitter.h"
#include "core/error.h"
#include "ir/traits.h"

namespace striate::codegen {
namespace {

using ir::Code;

double float_constant(const ir::Instruction& constant) {
  return constant.type == DType::Float32
             ? std::bit_cast<float>(static_cast<std::uint32_t>(constant.attribute))
             : std::bit_cast<double>(constant.attribute);
}

/// Rounds 64-bit integers to odd where a Float64 would not hold them. They then round to the same
/// Float32 whether or not they pass through a Float64.
LlvmValue round_to_odd(LlvmModule& module, LlvmValue x, DType type) {
  const auto number = [&](std::int64_t value) {
    const LlvmValue one = module.integer(value);
    const LlvmType shape = LLVMTypeOf(x);
    return shape == LLVMTypeOf(one) ? one : module.splat(one, LLVMGetVectorSize(shape));
  };
  constexpr std::int64_t kExact = std::int64_t{1} << 53;
  constexpr std::int64_t kLostBits = (1 << 11) - 1;
  const std::int64_t bias = is_signed(type) ? kExact : 0;
  const LlvmValue fits =
      module.compare(LLVMIntULT, module.binary(LLVMAdd, x, number(bias)), number(kExact + bias));
  const LlvmValue carry =
      module.binary(LLVMAdd, module.binary(LLVMAnd, x, number(kLostBits)), number(kLostBits));
  return module.select(fits, x,
                       module.binary(LLVMAnd, module.binary(LLVMOr, x, carry), number(~kLostBits)));
}

}  // namespace

Emitter::Parts Emitter::emit_arithmetic(const ir::Instruction& instruction) {
  if (instruction.code == Code::Convert && instruction.type == DType::Int64) {
    const ir::Instruction& narrow = kernel_[instruction.operands[0]];
    if (narrow.code == Code::Lanes) return lane_numbers(instruction.type);
    if (!narrow.varying && narrow.type == DType::Int32) return {index(instruction.operands[0])};
  }
  std::vector<Parts> operands(instruction.operands.size());
  for (int i = 0; i < instruction.operands.size(); ++i) operands[i] = operand(instruction, i);
  const Code code = instruction.code;
  const bool is_logic =
      code == Code::And || code == Code::Or || code == Code::Xor || code == Code::Not;
  const auto is_mask = [&](DType type) {
    return type == DType::Bool && instruction.varying && !is_logic;
  };
  Parts result(operands[0].size());
  for (std::size_t part = 0; part < result.size(); ++part) {
    Parts own;
    for (int i = 0; i < instruction.operands.size(); ++i) {
      const LlvmValue given = operands[i][part];
      own.push_back(is_mask(type_of(instruction.operands[i])) ? to_condition(given) : given);
    }
    result[part] = arithmetic(instruction, own);
    if (is_mask(instruction.type)) result[part] = to_mask(result[part]);
  }
  return result;
}

LlvmValue Emitter::arithmetic(const ir::Instruction& instruction, const Parts& operands) {
  const LLVMBuilderRef builder = module_.builder();
  const DType type = instruction.type;
  const DType from = type_of(instruction.operands[0]);
  const LlvmValue x = operands[0];
  const auto binary = [&](LLVMOpcode opcode) { return module_.binary(opcode, x, operands[1]); };
  const auto function = [&](std::string_view name) {
    return module_.intrinsic(name, {LLVMTypeOf(x)}, operands);
  };
  const auto ring = [&](LLVMOpcode for_floats, LLVMOpcode for_integers) {
    const LlvmValue result = binary(is_float(type) ? for_floats : for_integers);
    // The vectoriser needs this promise of its indices. Masked lanes may break it.
    if (instruction.attribute == ir::kNoWrap && is_signed(type) && !instruction.varying &&
        LLVMIsAInstruction(result) != nullptr) {
      LLVMSetNSW(result, 1);
    }
    return result;
  };
  // A count that is out of range, in a result that is then dropped, must not become poison.
  const auto shift = [&](LLVMOpcode opcode) {
    return LLVMIsConstant(operands[1]) ? binary(opcode)
                                       : LLVMBuildFreeze(builder, binary(opcode), "");
  };
  switch (instruction.code) {
    case Code::Add: return ring(LLVMFAdd, LLVMAdd);
    case Code::Sub: return ring(LLVMFSub, LLVMSub);
    case Code::Mul: return ring(LLVMFMul, LLVMMul);
    case Code::Div: return is_float(type) ? binary(LLVMFDiv) : divide(instruction, x, operands[1]);
    case Code::Rem:
      return module_.binary(
          LLVMSub, x, module_.binary(LLVMMul, divide(instruction, x, operands[1]), operands[1]));
    case Code::Min:
    case Code::Max: return extreme(instruction, x, operands[1]);
    case Code::And: return binary(LLVMAnd);
    case Code::Or: return binary(LLVMOr);
    case Code::Xor: return binary(LLVMXor);
    case Code::Shl: return shift(LLVMShl);
    case Code::Shr: return shift(is_signed(type) ? LLVMAShr : LLVMLShr);
    case Code::Equal:
    case Code::NotEqual:
    case Code::Less:
    case Code::LessEqual: return compare(instruction.code, from, x, operands[1]);
    case Code::Neg: return (is_float(type) ? LLVMBuildFNeg : LLVMBuildNeg)(builder, x, "");
    case Code::Not: return LLVMBuildNot(builder, x, "");
    case Code::Popcount: return function("llvm.ctpop");
    case Code::Clz:
      return module_.intrinsic("llvm.ctlz", {LLVMTypeOf(x)}, {x, module_.constant(DType::Bool, 0)});
    case Code::Abs: return function("llvm.fabs");
    case Code::Sqrt: return function("llvm.sqrt");
    case Code::Floor: return function("llvm.floor");
    case Code::Ceil: return function("llvm.ceil");
    case Code::Trunc: return function("llvm.trunc");
    case Code::Rint: return function("llvm.roundeven");
    case Code::Fma: return function("llvm.fma");
    case Code::Select: {
      const std::int64_t condition = instruction.operands[0];
      return module_.select(kernel_[condition].varying ? x : scalar(condition), operands[1],
                            operands[2]);
    }
    case Code::Convert: return convert(x, from, type);
    case Code::Bitcast:
      return module_.cast(LLVMBitCast, x, LlvmModule::shaped_like(x, module_.type(type)));
    default: fail<InternalError>("bug in striate: a CPU's kernel has an instruction for items");
  }
}

LlvmValue Emitter::divide(const ir::Instruction& instruction, LlvmValue a, LlvmValue b) {
  const DType type = instruction.type;
  // LLVM turns division by a constant into multiplication.
  if (!instruction.varying || LLVMIsConstant(b) || itemsize(type) == 8)
    return module_.binary(is_signed(type) ? LLVMSDiv : LLVMUDiv, a, b);
  // No processor divides vectors of integers, but a float twice as wide has their exact quotient.
  const DType real = itemsize(type) == 4 ? DType::Float64 : DType::Float32;
  return convert(module_.binary(LLVMFDiv, convert(a, type, real), convert(b, type, real)), real,
                 type);
}

LlvmValue Emitter::overflows(const ir::Instruction& test) {
  const LlvmValue a = scalar(test.operands[0]);
  const std::string name =
      fmt::format("llvm.s{}.with.overflow", traits(static_cast<Code>(test.attribute)).name);
  return LLVMBuildExtractValue(
      module_.builder(), module_.intrinsic(name, {LLVMTypeOf(a)}, {a, scalar(test.operands[1])}), 1,
      "");
}

LlvmValue Emitter::compare(Code code, DType type, LlvmValue a, LlvmValue b) {
  const auto by = [&](LLVMRealPredicate floats, LLVMIntPredicate signed_integers,
                      LLVMIntPredicate others) {
    return is_float(type) ? module_.compare(floats, a, b)
                          : module_.compare(is_signed(type) ? signed_integers : others, a, b);
  };
  switch (code) {
    case Code::Equal: return by(LLVMRealOEQ, LLVMIntEQ, LLVMIntEQ);
    case Code::NotEqual: return by(LLVMRealUNE, LLVMIntNE, LLVMIntNE);
    case Code::Less: return by(LLVMRealOLT, LLVMIntSLT, LLVMIntULT);
    default: return by(LLVMRealOLE, LLVMIntSLE, LLVMIntULE);
  }
}

/// `llvm.minimum` would leave open which NaN it gives.
LlvmValue Emitter::extreme(const ir::Instruction& instruction, LlvmValue a, LlvmValue b) {
  const DType type = instruction.type;
  const bool least = instruction.code == Code::Min;
  if (!is_float(type)) {
    const std::string name =
        fmt::format("llvm.{}{}", is_signed(type) ? 's' : 'u', least ? "min" : "max");
    return module_.intrinsic(name, {LLVMTypeOf(a)}, {a, b});
  }
  const ir::Instruction& bound = kernel_[instruction.operands[1]];
  if (bound.code == Code::Constant && !std::isnan(float_constant(bound))) {
    const bool bound_wins_ties = std::signbit(float_constant(bound)) == least;
    const LLVMRealPredicate keeps = least ? (bound_wins_ties ? LLVMRealULT : LLVMRealULE)
                                          : (bound_wins_ties ? LLVMRealUGT : LLVMRealUGE);
    return module_.select(module_.compare(keeps, a, b), a, b);
  }
  // Equal values differ at most in the sign of zero, which the bits of both then settle.
  const LlvmType bits = LlvmModule::shaped_like(a, module_.bits_type(8 * itemsize(type)));
  const LlvmValue both =
      module_.binary(least ? LLVMOr : LLVMAnd, module_.cast(LLVMBitCast, a, bits),
                     module_.cast(LLVMBitCast, b, bits));
  const LlvmValue winner =
      module_.select(module_.compare(least ? LLVMRealOLT : LLVMRealOGT, a, b), a, b);
  const LlvmValue number = module_.select(module_.compare(LLVMRealOEQ, a, b),
                                          module_.cast(LLVMBitCast, both, LLVMTypeOf(a)), winner);
  return module_.select(module_.compare(LLVMRealUNO, a, a), a, number);
}

LlvmValue Emitter::convert(LlvmValue value, DType from, DType to) {
  const LLVMBuilderRef builder = module_.builder();
  const LlvmType type = LlvmModule::shaped_like(value, module_.type(to));
  if (from == to) return value;
  if (to == DType::Bool)
    return compare(Code::NotEqual, from, value, LLVMConstNull(LLVMTypeOf(value)));
  if (is_float(from) && is_float(to)) return LLVMBuildFPCast(builder, value, type, "");
  // Single numbers need this too, since their loop may be vectorised.
  if (processor_.rounds_integers_twice && to == DType::Float32 && itemsize(from) == 8)
    value = round_to_odd(module_, value, from);
  if (is_float(to)) return module_.cast(is_signed(from) ? LLVMSIToFP : LLVMUIToFP, value, type);
  if (!is_float(from)) return LLVMBuildIntCast2(builder, value, type, is_signed(from), "");
  // A number that does not fit, in a result that is then dropped, must not become poison.
  return LLVMBuildFreeze(builder,
                         module_.cast(is_signed(to) ? LLVMFPToSI : LLVMFPToUI, value, type), "");
}

}  // namespace striate::codegen
