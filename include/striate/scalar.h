#pragma once

#include <complex>
#include <cstdint>

#include "striate/dtype.h"

/// Numbers as operands of array functions.
namespace striate {

/// A number on the host. Made from a C++ value it is weak, as Python's numbers are: it takes the
/// precision of the array that it meets. `with_dtype` gives what NumPy calls a scalar.
class Scalar {
 public:
  template <Element T>
  Scalar(T value) : value_(static_cast<double>(std::real(value)), std::imag(value)) {
    if constexpr (std::is_integral_v<T>) {
      bits_ = static_cast<std::uint64_t>(value);
      dtype_ = std::is_same_v<T, bool> ? DType::Bool : DType::Int64;
    } else {
      dtype_ = std::is_floating_point_v<T> ? DType::Float64 : DType::Complex128;
    }
  }

  /// An integer that needs more than 64 bits, given as the nearest double.
  static Scalar huge_integer(double value) {
    Scalar result(value);
    result.dtype_ = DType::Int64;
    result.huge_ = true;
    return result;
  }

  /// This value as a strong scalar. It must be representable in `dtype`.
  Scalar with_dtype(DType dtype) const {
    Scalar result = *this;
    result.dtype_ = dtype;
    result.weak_ = false;
    if (!is_inexact(dtype) && is_inexact(dtype_)) {
      result.bits_ = real() < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(real()))
                                : static_cast<std::uint64_t>(real());
    }
    return result;
  }

  bool weak() const { return weak_; }
  /// For a weak scalar, the default of its kind: bool, int64, float64 or complex128.
  DType dtype() const { return dtype_; }
  double real() const { return value_.real(); }
  double imag() const { return value_.imag(); }
  /// The low 64 bits of an integer, in two's complement. `real()` has its sign.
  std::uint64_t bits() const { return bits_; }
  /// Whether this integer lies in the range of the integer type `dtype`.
  bool fits(DType dtype) const;

 private:
  std::complex<double> value_;
  std::uint64_t bits_ = 0;
  DType dtype_ = DType::Bool;
  bool weak_ = true;
  bool huge_ = false;
};

}  // namespace striate
