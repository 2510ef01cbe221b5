// The operators on `Value`. Only integer identities are simplified: those of floats fail for NaN,
// infinity or signed zero.

#include <cmath>

#include "ir/builder.h"

namespace striate::ir {
namespace {

bool is_integer_constant(Value x, std::uint64_t bits) {
  const Instruction& instruction = (*x.builder)[x];
  return instruction.code == Code::Constant && is_integer(instruction.type) &&
         instruction.attribute == bits;
}

Value unary(Code code, Value x) { return x.builder->pure(code, x.type(), {x}); }
Value binary(Code code, Value a, Value b) { return a.builder->pure(code, a.type(), {a, b}); }
Value compare(Code code, Value a, Value b) { return a.builder->pure(code, DType::Bool, {a, b}); }

Value float_bits(Value x) { return bitcast(x, signed_type(itemsize(x.type()))); }

}  // namespace

Value operator+(Value a, Value b) {
  if (is_integer_constant(a, 0)) return b;
  return is_integer_constant(b, 0) ? a : binary(Code::Add, a, b);
}
Value operator-(Value a, Value b) {
  return is_integer_constant(b, 0) ? a : binary(Code::Sub, a, b);
}
Value operator*(Value a, Value b) {
  if (is_integer_constant(a, 0) || is_integer_constant(b, 1)) return a;
  if (is_integer_constant(b, 0) || is_integer_constant(a, 1)) return b;
  return binary(Code::Mul, a, b);
}
Value operator/(Value a, Value b) {
  return is_integer_constant(b, 1) ? a : binary(Code::Div, a, b);
}
Value operator%(Value a, Value b) {
  return is_integer_constant(b, 1) ? a.like(0) : binary(Code::Rem, a, b);
}
Value operator&(Value a, Value b) { return binary(Code::And, a, b); }
Value operator|(Value a, Value b) { return binary(Code::Or, a, b); }
Value operator^(Value a, Value b) { return binary(Code::Xor, a, b); }
Value operator<<(Value a, Value b) { return binary(Code::Shl, a, b); }
Value operator>>(Value a, Value b) { return binary(Code::Shr, a, b); }
Value operator==(Value a, Value b) { return compare(Code::Equal, a, b); }
Value operator!=(Value a, Value b) { return compare(Code::NotEqual, a, b); }
Value operator<(Value a, Value b) { return compare(Code::Less, a, b); }
Value operator<=(Value a, Value b) { return compare(Code::LessEqual, a, b); }
Value operator>(Value a, Value b) { return b < a; }
Value operator>=(Value a, Value b) { return b <= a; }
Value min(Value a, Value b) { return binary(Code::Min, a, b); }
Value max(Value a, Value b) { return binary(Code::Max, a, b); }

Value operator-(Value x) { return unary(Code::Neg, x); }
Value operator~(Value x) {
  const Instruction& instruction = (*x.builder)[x];
  if (instruction.code == Code::Not) return {x.builder, static_cast<Id>(instruction.operands[0])};
  return unary(Code::Not, x);
}

Value select(Value condition, Value if_true, Value if_false) {
  if (!condition.present() || if_true.id == if_false.id) return if_true;
  return condition.builder->pure(Code::Select, if_true.type(), {condition, if_true, if_false});
}

Value convert(Value x, DType type) {
  if (x.type() == type) return x;
  return type == DType::Bool ? x != 0 : x.builder->pure(Code::Convert, type, {x});
}

Value bitcast(Value x, DType type) {
  return x.type() == type ? x : x.builder->pure(Code::Bitcast, type, {x});
}

Value both(Value a, Value b) {
  if (!a.present()) return b;
  return b.present() ? a & b : a;
}

Value popcount(Value x) { return unary(Code::Popcount, x); }

Value abs(Value x) { return unary(Code::Abs, x); }
Value sqrt(Value x) { return unary(Code::Sqrt, x); }
Value floor(Value x) { return unary(Code::Floor, x); }
Value ceil(Value x) { return unary(Code::Ceil, x); }
Value trunc(Value x) { return unary(Code::Trunc, x); }
Value rint(Value x) { return unary(Code::Rint, x); }

Value copysign(Value magnitude, Value sign) {
  const Value sign_bit = float_bits(sign) & float_bits(sign.like(-0.0));
  return bitcast(float_bits(abs(magnitude)) | sign_bit, magnitude.type());
}

Value signbit(Value x) { return float_bits(x) < 0; }
Value isnan(Value x) { return compare(Code::NotEqual, x, x); }
Value isinf(Value x) { return abs(x) == HUGE_VAL; }
Value isfinite(Value x) { return abs(x) < HUGE_VAL; }

Value fma(Value a, Value b, Value c) { return a.builder->pure(Code::Fma, a.type(), {a, b, c}); }

Value math(Op op, Value x, Value y) {
  const auto attribute = static_cast<std::uint64_t>(op);
  return y.present() ? x.builder->pure(Code::Math, x.type(), {x, y}, attribute)
                     : x.builder->pure(Code::Math, x.type(), {x}, attribute);
}

}  // namespace striate::ir
