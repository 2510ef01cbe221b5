#include "striate/dtype.h"

#include <array>

namespace striate {
namespace {

/// The order in which `same_kind` casts may go.
constexpr int kind_rank(DType type) {
  if (type == DType::Bool) return 0;
  if (is_unsigned(type)) return 1;
  if (is_signed(type)) return 2;
  return is_float(type) ? 3 : 4;
}

constexpr bool casts_safely(DType from, DType to) {
  if (from == DType::Bool) return true;
  if (kind_rank(from) > kind_rank(to)) return false;
  const int have = itemsize(real_type(from));
  const int room = itemsize(real_type(to));
  if (is_inexact(from) || kind_rank(from) == kind_rank(to)) return room >= have;
  // NumPy calls int64 to float64 safe, although it rounds.
  return room > have || real_type(to) == DType::Float64;
}

constexpr auto kPromotions = [] {
  using enum DType;
  constexpr DType smallest_first[] = {Bool,    Int8,    UInt8,     Int16,     UInt16,
                                      Int32,   UInt32,  Int64,     UInt64,    Float16,
                                      Float32, Float64, Complex64, Complex128};
  static_assert(std::size(smallest_first) == kDTypeCount);
  std::array<std::array<DType, kDTypeCount>, kDTypeCount> table{};
  for (const DType a : smallest_first) {
    for (const DType b : smallest_first) {
      const DType* found = smallest_first;
      while (!casts_safely(a, *found) || !casts_safely(b, *found)) ++found;
      table[static_cast<int>(a)][static_cast<int>(b)] = *found;
    }
  }
  return table;
}();

constexpr std::string_view name_or_nothing(DType type) {
  switch (type) {
    case DType::Bool: return "bool";
    case DType::Int8: return "int8";
    case DType::Int16: return "int16";
    case DType::Int32: return "int32";
    case DType::Int64: return "int64";
    case DType::UInt8: return "uint8";
    case DType::UInt16: return "uint16";
    case DType::UInt32: return "uint32";
    case DType::UInt64: return "uint64";
    case DType::Float16: return "float16";
    case DType::Float32: return "float32";
    case DType::Float64: return "float64";
    case DType::Complex64: return "complex64";
    case DType::Complex128: return "complex128";
  }
  return {};
}
static_assert(!name_or_nothing(static_cast<DType>(kDTypeCount - 1)).empty() &&
                  name_or_nothing(static_cast<DType>(kDTypeCount)).empty(),
              "kDTypeCount counts the dtypes");

}  // namespace

std::string_view name(DType type) { return name_or_nothing(type); }

DType promote(DType a, DType b) { return kPromotions[static_cast<int>(a)][static_cast<int>(b)]; }

std::string_view name(Casting casting) {
  switch (casting) {
    case Casting::No: return "no";
    case Casting::Safe: return "safe";
    case Casting::SameKind: return "same_kind";
    case Casting::Unsafe: return "unsafe";
  }
  return {};
}

bool can_cast(DType from, DType to, Casting casting) {
  switch (casting) {
    case Casting::No: return from == to;
    case Casting::Safe: return casts_safely(from, to);
    case Casting::SameKind: return kind_rank(from) <= kind_rank(to);
    case Casting::Unsafe: break;
  }
  return true;
}

}  // namespace striate
