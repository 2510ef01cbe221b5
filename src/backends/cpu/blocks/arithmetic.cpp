// The block functions for arithmetic, bit operations, comparisons and selection.

#include "backends/cpu/blocks/loops.h"

namespace striate::cpu::STRIATE_ISA {
namespace {

using ir::Code;

template <class In, class Out, class Function, Uniform uniform>
void binary(void* out, const void* a, const void* b, const void*, std::int64_t count) {
  const auto* x = static_cast<const In*>(a);
  const auto* y = static_cast<const In*>(b);
  const In first_x = *x;
  const In first_y = *y;
#pragma GCC ivdep
  for (std::int64_t i = 0; i < count; ++i) {
    static_cast<Out*>(out)[i] = static_cast<Out>(Function()(
        uniform == Uniform::First ? first_x : x[i], uniform == Uniform::Second ? first_y : y[i]));
  }
}

template <class In, class Out = In, class Function>
BlockFunction pick(Function, Uniform uniform) {
  switch (uniform) {
    case Uniform::First: return binary<In, Out, Function, Uniform::First>;
    case Uniform::Second: return binary<In, Out, Function, Uniform::Second>;
    default: return binary<In, Out, Function, Uniform::Neither>;
  }
}

template <class T>
void select(void* out, const void* condition, const void* a, const void* b, std::int64_t count) {
#pragma GCC ivdep
  for (std::int64_t i = 0; i < count; ++i) {
    const T x = static_cast<const T*>(a)[i];
    const T y = static_cast<const T*>(b)[i];
    static_cast<T*>(out)[i] = static_cast<const std::uint8_t*>(condition)[i] != 0 ? x : y;
  }
}

template <class T>
void fused_multiply_add(void* out, const void* a, const void* b, const void* c,
                        std::int64_t count) {
#pragma GCC ivdep
  for (std::int64_t i = 0; i < count; ++i) {
    const T x = static_cast<const T*>(a)[i];
    const T y = static_cast<const T*>(b)[i];
    const T z = static_cast<const T*>(c)[i];
    static_cast<T*>(out)[i] = sizeof(T) == 4 ? __builtin_fmaf(x, y, z) : __builtin_fma(x, y, z);
  }
}

template <bool least>
struct Extreme {
  template <class T>
  T operator()(T a, T b) const {
    const T winner = (least ? a < b : a > b) ? a : b;
    if constexpr (std::is_integral_v<T>) {
      return winner;
    } else {
      // Equal values differ at most in the sign of zero.
      const auto x = __builtin_bit_cast(Bits<T>, a);
      const auto y = __builtin_bit_cast(Bits<T>, b);
      const T tie = __builtin_bit_cast(T, least ? x | y : x & y);
      const T number = a == b ? tie : winner;
      return __builtin_isnan(a) ? a : number;
    }
  }
};

/// No processor divides vectors of integers, but a float twice as wide gives their quotient
/// exactly.
struct Divide {
  template <class T>
  T operator()(T a, T b) const {
    using Float = std::conditional_t<sizeof(T) == 4, double, float>;
    if constexpr (std::is_integral_v<T> && sizeof(T) < 8) {
      return static_cast<T>(static_cast<Float>(a) / static_cast<Float>(b));
    } else {
      return a / b;
    }
  }
};

// Each lambda is one type for all its instantiations, so signed and unsigned types share code.
constexpr auto kAdd = [](auto a, auto b) { return widen(a) + b; };
constexpr auto kSub = [](auto a, auto b) { return widen(a) - b; };
constexpr auto kMul = [](auto a, auto b) { return widen(a) * b; };
constexpr auto kAnd = [](auto a, auto b) { return a & b; };
constexpr auto kOr = [](auto a, auto b) { return a | b; };
constexpr auto kXor = [](auto a, auto b) { return a ^ b; };
constexpr auto kShl = [](auto a, auto b) { return widen(a) << b; };
constexpr auto kEqual = [](auto a, auto b) { return a == b; };
constexpr auto kNotEqual = [](auto a, auto b) { return a != b; };
using Negate = decltype([](auto x) { return -widen(x); });
using Invert = decltype([](auto x) { return ~x; });
using CountOnes = decltype([](auto x) { return __builtin_popcountll(x); });
using CountLeadingZeros = decltype([](auto x) {
  return (x == 0 ? 64 : __builtin_clzll(x)) - (64 - 8 * sizeof(x));
});

template <class T>
BlockFunction for_integers(Code code, Uniform uniform) {
  switch (code) {
    case Code::Rem: return pick<T>([](T a, T b) { return a % b; }, uniform);
    case Code::Shr: return pick<T>([](T a, T b) { return a >> b; }, uniform);
    case Code::Shl: return pick<Bits<T>>(kShl, uniform);
    case Code::And: return pick<Bits<T>>(kAnd, uniform);
    case Code::Or: return pick<Bits<T>>(kOr, uniform);
    case Code::Xor: return pick<Bits<T>>(kXor, uniform);
    case Code::Not: return unary<Bits<T>, Bits<T>, Invert>;
    case Code::Popcount: return unary<Bits<T>, Bits<T>, CountOnes>;
    case Code::Clz: return unary<Bits<T>, Bits<T>, CountLeadingZeros>;
    default: return nullptr;
  }
}

template <class T>
BlockFunction for_floats(Code code) {
#define STRIATE_LIBM(name)                                                                         \
  unary<                                                                                           \
      T, T,                                                                                        \
      std::conditional_t<sizeof(T) == 4, decltype([](float x) { return __builtin_##name##f(x); }), \
                         decltype([](double x) { return __builtin_##name(x); })>>
  switch (code) {
    case Code::Abs: return STRIATE_LIBM(fabs);
    case Code::Sqrt: return STRIATE_LIBM(sqrt);
    case Code::Floor: return STRIATE_LIBM(floor);
    case Code::Ceil: return STRIATE_LIBM(ceil);
    case Code::Trunc: return STRIATE_LIBM(trunc);
    case Code::Rint: return STRIATE_LIBM(rint);
    case Code::Fma: return fused_multiply_add<T>;
    default: return nullptr;
  }
#undef STRIATE_LIBM
}

template <class T>
BlockFunction for_type(Code code, Uniform uniform) {
  using W = Wrapping<T>;
  using Bool = std::uint8_t;
  switch (code) {
    case Code::Add: return pick<W>(kAdd, uniform);
    case Code::Sub: return pick<W>(kSub, uniform);
    case Code::Mul: return pick<W>(kMul, uniform);
    case Code::Div: return pick<T>(Divide(), uniform);
    case Code::Min: return pick<T>(Extreme<true>(), uniform);
    case Code::Max: return pick<T>(Extreme<false>(), uniform);
    case Code::Equal: return pick<W, Bool>(kEqual, uniform);
    case Code::NotEqual: return pick<W, Bool>(kNotEqual, uniform);
    case Code::Less: return pick<T, Bool>([](T a, T b) { return a < b; }, uniform);
    case Code::LessEqual: return pick<T, Bool>([](T a, T b) { return a <= b; }, uniform);
    case Code::Neg: return unary<W, W, Negate>;
    case Code::Select: return select<Bits<T>>;
    default:
      if constexpr (std::is_integral_v<T>) {
        return for_integers<T>(code, uniform);
      } else {
        return for_floats<T>(code);
      }
  }
}

}  // namespace

BlockFunction arithmetic(Code code, DType type, Uniform uniform) {
  if (code == Code::Not && type == DType::Bool) {
    return unary<std::uint8_t, std::uint8_t, decltype([](std::uint8_t x) { return x ^ 1; })>;
  }
  return with_type(type,
                   [&](auto tag) { return for_type<typename decltype(tag)::Type>(code, uniform); });
}

}  // namespace striate::cpu::STRIATE_ISA
