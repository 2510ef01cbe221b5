#include "ops/recording/scalars.h"
#include <bit>
#include "core/constant.h"
#include "striate/elementwise.h"

namespace striate::ops {

Wide exact_value(const Scalar& integer) {
  if (integer.real() < 0) return static_cast<std::int64_t>(to_constant(integer, DType::Int64).re);
  return to_constant(integer, DType::UInt64).re;
}

double rounded(const Scalar& value, DType dtype) {
  const std::uint64_t bits = to_constant(value, dtype).re;
  return dtype == DType::Float64 ? std::bit_cast<double>(bits)
                                 : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

Scalar combine(Op op, const Scalar& a, const Scalar& b) {
  const DType dtype = result_type(std::array<Operand, 2>{a, b});
  const DType work = is_float(dtype) ? dtype : DType::Float64;
  const double x = rounded(a, work);
  const double y = rounded(b, work);
  const double exact = op == Op::Add        ? x + y
                       : op == Op::Subtract ? x - y
                       : op == Op::Multiply ? x * y
                                            : x / y;
  const Scalar result = rounded(exact, work);
  return a.weak() && b.weak() ? result : result.with_dtype(work);
}

Scalar read_scalar(const Array& x) {
  const DType dtype = x.dtype();
  if (is_float(dtype)) {
    const double value = dtype == DType::Float64 ? x.item<double>() : x.item<float>();
    return Scalar(value).with_dtype(dtype);
  }
  return (is_signed(dtype) ? Scalar(x.item<std::int64_t>()) : Scalar(x.item<std::uint64_t>()))
      .with_dtype(dtype);
}

}  // namespace striate::ops
