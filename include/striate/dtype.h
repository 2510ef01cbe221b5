#pragma once

#include <complex>
#include <cstdint>
#include <string_view>
#include <type_traits>

/// The types of array elements, and NumPy's rules for promoting and casting them.
namespace striate {

enum class DType : std::uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  Float32,
  Float64,
  Complex64,
  Complex128,
};
inline constexpr int kDTypeCount = 14;

namespace detail {

enum class DTypeKind : std::uint8_t { Bool, Signed, Unsigned, Float, Complex };

constexpr DTypeKind dtype_kind(DType type) {
  switch (type) {
    case DType::Bool: return DTypeKind::Bool;
    case DType::Int8:
    case DType::Int16:
    case DType::Int32:
    case DType::Int64: return DTypeKind::Signed;
    case DType::UInt8:
    case DType::UInt16:
    case DType::UInt32:
    case DType::UInt64: return DTypeKind::Unsigned;
    case DType::Float16:
    case DType::Float32:
    case DType::Float64: return DTypeKind::Float;
    case DType::Complex64:
    case DType::Complex128: return DTypeKind::Complex;
  }
  __builtin_unreachable();
}

/// The dtypes of a kind, with a bit for each, so that a predicate below is one test of a constant.
constexpr std::uint32_t dtypes_of(DTypeKind kind) {
  std::uint32_t set = 0;
  for (int i = 0; i < kDTypeCount; ++i) {
    if (dtype_kind(static_cast<DType>(i)) == kind) set |= 1U << i;
  }
  return set;
}
inline constexpr std::uint32_t kSignedTypes = dtypes_of(DTypeKind::Signed);
inline constexpr std::uint32_t kUnsignedTypes = dtypes_of(DTypeKind::Unsigned);
inline constexpr std::uint32_t kFloatTypes = dtypes_of(DTypeKind::Float);
inline constexpr std::uint32_t kComplexTypes = dtypes_of(DTypeKind::Complex);

constexpr bool is_among(DType type, std::uint32_t set) {
  return (set >> static_cast<int>(type) & 1) != 0;
}

}  // namespace detail

constexpr bool is_signed(DType type) { return detail::is_among(type, detail::kSignedTypes); }
constexpr bool is_unsigned(DType type) { return detail::is_among(type, detail::kUnsignedTypes); }
constexpr bool is_integer(DType type) {
  return detail::is_among(type, detail::kSignedTypes | detail::kUnsignedTypes);
}
constexpr bool is_float(DType type) { return detail::is_among(type, detail::kFloatTypes); }
constexpr bool is_complex(DType type) { return detail::is_among(type, detail::kComplexTypes); }
constexpr bool is_inexact(DType type) {
  return detail::is_among(type, detail::kFloatTypes | detail::kComplexTypes);
}

constexpr int itemsize(DType type) {
  switch (type) {
    case DType::Bool:
    case DType::Int8:
    case DType::UInt8: return 1;
    case DType::Int16:
    case DType::UInt16:
    case DType::Float16: return 2;
    case DType::Int32:
    case DType::UInt32:
    case DType::Float32: return 4;
    case DType::Int64:
    case DType::UInt64:
    case DType::Float64:
    case DType::Complex64: return 8;
    case DType::Complex128: return 16;
  }
  __builtin_unreachable();
}

/// The type of each part of a complex number. Other types map to themselves.
constexpr DType real_type(DType type) {
  if (!is_complex(type)) return type;
  return type == DType::Complex64 ? DType::Float32 : DType::Float64;
}

/// The integer types of `size` bytes, which is 1, 2, 4 or 8.
constexpr DType signed_type(int size) {
  return size == 8   ? DType::Int64
         : size == 4 ? DType::Int32
         : size == 2 ? DType::Int16
                     : DType::Int8;
}
constexpr DType unsigned_type(int size) {
  return size == 8   ? DType::UInt64
         : size == 4 ? DType::UInt32
         : size == 2 ? DType::UInt16
                     : DType::UInt8;
}

/// NumPy's name, such as "float32".
std::string_view name(DType type);

/// The smallest type that holds both, as `numpy.promote_types`.
DType promote(DType a, DType b);

/// NumPy's `casting`: which conversions between dtypes are allowed.
enum class Casting : std::uint8_t { No, Safe, SameKind, Unsafe };
std::string_view name(Casting casting);
bool can_cast(DType from, DType to, Casting casting = Casting::Safe);

/// A C++ type that has a `DType`.
template <class T>
concept Element = (std::is_arithmetic_v<T> && sizeof(T) <= 8) ||
                  std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_integral_v<T>) {
    return std::is_signed_v<T> ? signed_type(sizeof(T)) : unsigned_type(sizeof(T));
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::Float32 : DType::Float64;
  } else {
    return sizeof(T) == 8 ? DType::Complex64 : DType::Complex128;
  }
}

}  // namespace striate
