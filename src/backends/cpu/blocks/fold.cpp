// The block functions that reduce a contiguous run of elements to one value.

#include "backends/cpu/blocks/loops.h"

namespace striate::cpu::STRIATE_ISA {
namespace {

using ir::FoldKind;

constexpr int kSlots = ir::kFoldSlots;

template <class T, FoldKind kind, bool centred>
double fold_floats(const T* x, double centre, std::int64_t count) {
  constexpr double identity = kind == FoldKind::Product ? 1 : 0;
  const auto join = [](double a, double b) { return kind == FoldKind::Product ? a * b : a + b; };
  const auto term = [&](std::int64_t i) {
    const double value = centred ? x[i] - centre : x[i];
    return kind == FoldKind::Squares ? value * value : value;
  };
  double totals[kSlots];
  for (double& total : totals) total = identity;
  std::int64_t i = 0;
  while (i + kSlots <= count) {
    double slots[kSlots];
    for (double& slot : slots) slot = identity;
    for (const std::int64_t end = i + ir::kFoldRun; i < end && i + kSlots <= count; i += kSlots) {
      for (int k = 0; k < kSlots; ++k) slots[k] = join(slots[k], term(i + k));
    }
    for (int k = 0; k < kSlots; ++k) totals[k] = join(totals[k], slots[k]);
  }
  for (int k = 0; i + k < count; ++k) totals[k] = join(totals[k], term(i + k));
#pragma GCC unroll 5
  for (int half = kSlots / 2; half > 0; half /= 2) {
    for (int k = 0; k < half; ++k) totals[k] = join(totals[k], totals[k + half]);
  }
  return totals[0];
}

template <class T, FoldKind kind>
void total(void* out, const void* a, const void* b, const void*, std::int64_t count) {
  const auto* x = static_cast<const T*>(a);
  if constexpr (std::is_integral_v<T>) {
    T result = kind == FoldKind::Product ? 1 : 0;
    for (std::int64_t i = 0; i < count; ++i) {
      result = static_cast<T>(kind == FoldKind::Product ? widen(result) * x[i] : result + x[i]);
    }
    *static_cast<T*>(out) = result;
  } else {
    *static_cast<double*>(out) =
        b == nullptr ? fold_floats<T, kind, false>(x, 0, count)
                     : fold_floats<T, kind, true>(x, *static_cast<const double*>(b), count);
  }
}

/// Maps the bits of floats to integers of the same order, and back. NaN lies beyond the infinities.
template <class Key>
Key flip(Key bits) {
  return bits ^ static_cast<Key>(static_cast<Bits<Key>>(bits >> (8 * sizeof(Key) - 1)) >> 1);
}

template <class T, bool least>
T extreme_of(const T* x, std::int64_t count) {
  if constexpr (std::is_integral_v<T>) {
    T best = x[0];
    for (std::int64_t i = 0; i < count; ++i)
      best = (least ? x[i] < best : x[i] > best) ? x[i] : best;
    return best;
  } else {
    using Key = std::make_signed_t<Bits<T>>;
    Key low = flip(__builtin_bit_cast(Key, x[0]));
    Key high = low;
    for (std::int64_t i = 0; i < count; ++i) {
      const Key key = flip(__builtin_bit_cast(Key, x[i]));
      low = key < low ? key : low;
      high = key > high ? key : high;
    }
    const T other = __builtin_bit_cast(T, flip(least ? high : low));
    return __builtin_isnan(other) ? other : __builtin_bit_cast(T, flip(least ? low : high));
  }
}

template <class T, bool least>
void extreme(void* out, const void* a, const void*, const void*, std::int64_t count) {
  *static_cast<T*>(out) = extreme_of<T, least>(static_cast<const T*>(a), count);
}

template <class T>
bool is_nan(T x) {
  if constexpr (std::is_floating_point_v<T>) return __builtin_isnan(x);
  return false;
}

template <class T, bool least>
void position(void* out, const void* a, const void*, const void*, std::int64_t count) {
  const auto* x = static_cast<const T*>(a);
  const T best = extreme_of<T, least>(x, count);
  // A minimum over all the matches becomes vector code; a search that stops early does not.
  const auto length = static_cast<std::int32_t>(count);
  std::int32_t first = length;
  for (std::int32_t i = 0; i < length; ++i) {
    const std::int32_t match = ((x[i] == best) | is_nan(x[i])) ? i : length;
    first = match < first ? match : first;
  }
  *static_cast<std::int64_t*>(out) = first;
}

template <class T>
BlockFunction for_type(FoldKind kind) {
  switch (kind) {
    case FoldKind::Sum: return total<Wrapping<T>, FoldKind::Sum>;
    case FoldKind::Product: return total<Wrapping<T>, FoldKind::Product>;
    case FoldKind::Min: return extreme<T, true>;
    case FoldKind::Max: return extreme<T, false>;
    case FoldKind::ArgMin: return position<T, true>;
    case FoldKind::ArgMax: return position<T, false>;
    default:
      if constexpr (std::is_integral_v<T>) {
        return nullptr;
      } else {
        return total<T, FoldKind::Squares>;
      }
  }
}

}  // namespace

BlockFunction fold(FoldKind kind, DType type) {
  return with_type(type, [&](auto tag) { return for_type<typename decltype(tag)::Type>(kind); });
}

}  // namespace striate::cpu::STRIATE_ISA
