// The STRIATE_MATH functions: SLEEF's vector forms, with the lanes that it gets wrong done again in
// long double.

#if defined(__aarch64__)
#include <arm_neon.h>
#else
#include <immintrin.h>
#endif
#include <sleef.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "backends/cpu/blocks.h"

namespace striate::cpu::STRIATE_ISA {
namespace {

// In SLEEF's plain forms a lane's result can depend on its neighbours. In the finz forms it cannot,
// and AVX2 agrees with AVX-512. The cinz forms are their counterparts without FMA.
#if defined(__aarch64__)
constexpr int kVectorBytes = 16;
#define STRIATE_FLOAT32(name, suffix) Sleef_finz_##name##f4_##suffix##advsimd
#define STRIATE_FLOAT64(name, suffix) Sleef_finz_##name##d2_##suffix##advsimd
bool any(auto mask) { return vmaxvq_u32(reinterpret_cast<uint32x4_t>(mask)) != 0; }
float32x4_t square_root(float32x4_t x) { return vsqrtq_f32(x); }
float64x2_t square_root(float64x2_t x) { return vsqrtq_f64(x); }
float32x4_t fused(float32x4_t a, float32x4_t b, float32x4_t c) { return vfmaq_f32(c, a, b); }
float64x2_t fused(float64x2_t a, float64x2_t b, float64x2_t c) { return vfmaq_f64(c, a, b); }
#elif defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#define STRIATE_FLOAT32(name, suffix) Sleef_finz_##name##f16_##suffix##avx512f
#define STRIATE_FLOAT64(name, suffix) Sleef_finz_##name##d8_##suffix##avx512f
bool any(auto mask) { return _mm512_movepi8_mask(reinterpret_cast<__m512i>(mask)) != 0; }
__m512 square_root(__m512 x) { return _mm512_maskz_sqrt_ps(-1, x); }
__m512d square_root(__m512d x) { return _mm512_maskz_sqrt_pd(-1, x); }
__m512 fused(__m512 a, __m512 b, __m512 c) { return _mm512_fmadd_ps(a, b, c); }
__m512d fused(__m512d a, __m512d b, __m512d c) { return _mm512_fmadd_pd(a, b, c); }
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#define STRIATE_FLOAT32(name, suffix) Sleef_finz_##name##f8_##suffix##avx2
#define STRIATE_FLOAT64(name, suffix) Sleef_finz_##name##d4_##suffix##avx2
bool any(auto mask) { return _mm256_movemask_epi8(reinterpret_cast<__m256i>(mask)) != 0; }
__m256 square_root(__m256 x) { return _mm256_sqrt_ps(x); }
__m256d square_root(__m256d x) { return _mm256_sqrt_pd(x); }
__m256 fused(__m256 a, __m256 b, __m256 c) { return _mm256_fmadd_ps(a, b, c); }
__m256d fused(__m256d a, __m256d b, __m256d c) { return _mm256_fmadd_pd(a, b, c); }
#else
constexpr int kVectorBytes = 16;
#define STRIATE_FLOAT32(name, suffix) Sleef_cinz_##name##f4_##suffix##sse2
#define STRIATE_FLOAT64(name, suffix) Sleef_cinz_##name##d2_##suffix##sse2
bool any(auto mask) { return _mm_movemask_epi8(reinterpret_cast<__m128i>(mask)) != 0; }
#endif

// The float32 and float64 functions for each accuracy in the table.
#define STRIATE_SLEEF_exact(name) STRIATE_FLOAT32(name, ), STRIATE_FLOAT64(name, )
#define STRIATE_SLEEF_u05(name) STRIATE_FLOAT32(name, u05), STRIATE_FLOAT64(name, u05)
#define STRIATE_SLEEF_u10(name) STRIATE_FLOAT32(name, u10), STRIATE_FLOAT64(name, u10)
#define STRIATE_SLEEF_u15(name) STRIATE_FLOAT32(name, u15), STRIATE_FLOAT64(name, u15)
#define STRIATE_SLEEF_u35(name) STRIATE_FLOAT32(name, u35), STRIATE_FLOAT64(name, u10)

template <class T>
struct Lanes {
  using Vector [[gnu::vector_size(kVectorBytes)]] = T;
  using Mask = decltype(Vector{} < Vector{});
  static constexpr int kCount = kVectorBytes / sizeof(T);

  static Vector abs(Vector x) {
    const auto sign = reinterpret_cast<Mask>(-Vector{});
    return reinterpret_cast<Vector>(reinterpret_cast<Mask>(x) & ~sign);
  }
  static Mask between(Vector x, T low, T high) { return (x > low) & (x < high); }
};

/// Below this size `op` is the identity, to working precision. There SLEEF is up to one ULP out,
/// which costs the smallest subnormal its value and its sign.
template <Op op, class T>
constexpr T kIdentityBelow = [] {
  switch (op) {
    case Op::Expm1:
    case Op::Log1p: return sizeof(T) == 8 ? 0x1p-54 : 0x1p-25;
    case Op::Tan:
    case Op::Sinh:
    case Op::Tanh:
    case Op::Asinh:
    case Op::Atanh: return sizeof(T) == 8 ? 0x1p-27 : 0x1p-13;
    default: return 0.0;
  }
}();

/// The lanes in which SLEEF's `result` may miss the promised accuracy. Ordinary operands, zeros and
/// NaN stay out, since redoing a lane costs as much as a hundred others.
template <Op op, class T, class Vector = typename Lanes<T>::Vector>
typename Lanes<T>::Mask unchecked(Vector x, Vector y, Vector result) {
  using L = Lanes<T>;
  constexpr bool kDouble = sizeof(T) == 8;
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  constexpr T kLargest = std::numeric_limits<T>::max();
  // Below this, the low half of a double-length intermediate underflows.
  constexpr T kTiny = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();
  // Above this, a square may overflow.
  constexpr T kRootOfLargest = kDouble ? 0x1p511 : 0x1p63;

  const Vector size = L::abs(x);
  typename L::Mask lanes{};

  // These overflow before their true result does.
  if constexpr (op == Op::Exp && kDouble) lanes |= L::between(x, 709.78, 709.79);
  if constexpr (op == Op::Sinh || op == Op::Cosh) {
    lanes |= kDouble ? L::between(size, 709, 711) : L::between(size, 88, 90);
  }
  if constexpr (op == Op::Log1p) lanes |= L::between(x, kLargest / 32, kInfinity);
  if constexpr (op == Op::Asinh || op == Op::Acosh) lanes |= size > kRootOfLargest;
  if constexpr (op == Op::Pow) {
    lanes |= (L::abs(result) > kLargest / 2) & L::between(size, 0, kInfinity);
  }

  // These underflow before their true result does.
  if constexpr (op == Op::Erfc) lanes |= kDouble ? L::between(x, 26, 27.3) : L::between(x, 9, 10.1);
  if constexpr (op == Op::Erf) lanes |= L::between(size, 0, kTiny);

  // Close to a large multiple of pi / 2, the reduced angle has too few good bits.
  if constexpr ((op == Op::Sin || op == Op::Cos || op == Op::Tan) && kDouble) {
    lanes |= (size > 0x1p20) & ((L::abs(result) < 0x1p-36) | (L::abs(result) > 0x1p36));
  }

  // These divide one operand by the other, and the quotient must stay well within range.
  if constexpr (op == Op::Fmod) lanes |= (size > L::abs(y) * T{0x1p100}) & (y != 0);
  if constexpr (op == Op::Hypot && kDouble) lanes |= L::between(result, 0, kTiny);
  if constexpr (op == Op::Atan2 && kDouble) {
    lanes |= L::between(size, 0, kTiny) | L::between(L::abs(result), 0, kTiny) |
             L::between(size + L::abs(y), 1 / kTiny, kInfinity);
  }
  return lanes;
}

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
/// SLEEF's `hypot` takes ten cycles a lane. Where the squares are far from overflow and underflow,
/// a root corrected by its exact residual is as accurate (Borges, "An improved algorithm for
/// hypot(a, b)").
template <class T, auto general, class Vector = typename Lanes<T>::Vector>
[[gnu::always_inline]] inline Vector quick_hypot(Vector x, Vector y) {
  using L = Lanes<T>;
  constexpr T kLimit = sizeof(T) == 8 ? 0x1p400 : 0x1p40;
  const Vector large = L::abs(x) < L::abs(y) ? L::abs(y) : L::abs(x);
  const Vector small = L::abs(x) < L::abs(y) ? L::abs(x) : L::abs(y);
  const Vector root = square_root(fused(large, large, small * small));
  const Vector whole = root * root;
  const Vector part = large * large;
  const Vector excess =
      fused(-small, small, whole - part) + fused(root, root, -whole) - fused(large, large, -part);
  // NEON's types are distinct from `Vector`, and a select does not convert them.
  const Vector result = root == 0 ? root : Vector(fused(excess, T{-0.5} / root, root));
  const auto safe = L::between(root, 1 / kLimit, kLimit) | ((x == 0) & (y == 0));
  return any(~safe) ? (safe ? result : Vector(general(x, y))) : result;
}
#endif

/// The block function for one row of the table and one type.
template <Op op, int arity, class T, auto fast, auto precise>
class MathBlock {
 public:
  static MathFunction forms() {
    return {run, arity == 2 ? reinterpret_cast<void*>(of_two) : reinterpret_cast<void*>(of_one)};
  }

 private:
  static T of_one(T x) { return of_two(x, x); }
  [[gnu::always_inline]] static T of_two(T a, T b) {
    // Subtracting zero spreads a number, and keeps the sign of a zero.
    const Vector x = a - Vector{};
    const Vector y = b - Vector{};
    const Vector raw = call<fast>(x, y);
    // A branch, unlike the selects in `mended`, does not delay the next step of a recurrence.
    const bool right = !any(unchecked<op, T>(x, y, raw)) && !__builtin_isnan(raw[0]) &&
                       !(__builtin_fabs(a) < kIdentityBelow<op, T>);
    if (right) [[likely]]
      return raw[0];
    T result;
    tail(&result, &a, &b, 1);
    return result;
  }

  static void run(void* out, const void* a, const void* b, const void* /*c*/, std::int64_t count) {
    const auto* x = static_cast<const T*>(a);
    const auto* y = arity == 2 ? static_cast<const T*>(b) : x;
    auto* results = static_cast<T*>(out);
    std::int64_t done = 0;
    // Checked apart, so that a processor overlaps several calls instead of waiting for each check.
    while (done + kLanes <= count) {
      Vector raw[kBatch];
      const std::int64_t batch = std::min<std::int64_t>(kBatch, (count - done) / kLanes);
      for (std::int64_t i = 0, at = done; i < batch; ++i, at += kLanes)
        raw[i] = call<fast>(load(x + at, kLanes), load(y + at, kLanes));
      for (std::int64_t i = 0; i < batch; ++i, done += kLanes) {
        const Vector result = mended(load(x + done, kLanes), load(y + done, kLanes), raw[i]);
        std::memcpy(results + done, &result, sizeof result);
      }
    }
    if (done < count) tail(results + done, x + done, y + done, count - done);
  }

  using Vector = typename Lanes<T>::Vector;
  using Mask = typename Lanes<T>::Mask;
  static constexpr int kLanes = Lanes<T>::kCount;
  static constexpr int kBatch = 32;
  static constexpr T kNan = std::numeric_limits<T>::quiet_NaN();

  static Vector load(const T* source, std::int64_t count) {
    Vector lanes{};
    std::memcpy(&lanes, source, count * sizeof(T));
    return lanes;
  }

  template <auto function, class Operand>
  static Operand call(Operand x, Operand y) {
    if constexpr (arity == 2) {
      return function(x, y);
    } else {
      return function(x);
    }
  }

  [[gnu::always_inline]] static Vector mended(Vector x, Vector y, Vector result) {
    if constexpr (kIdentityBelow < op, T >> 0) {
      result = Lanes<T>::abs(x) < kIdentityBelow<op, T> ? x : result;
    }
    const Mask lanes = unchecked<op, T>(x, y, result);
    if (any(lanes)) result = redo(lanes, x, y, result);
    // The sign of SLEEF's NaN depends on the instruction set, and `signbit` would show it.
    return result == result ? result : kNan;  // NOLINT(misc-redundant-expression)
  }

  // Out of line, so that whole vectors do not pay for its stack frame.
  [[gnu::noinline]] static void tail(T* out, const T* a, const T* b, std::int64_t count) {
    const Vector x = load(a, count);
    const Vector y = arity == 2 ? load(b, count) : x;
    const Vector result = mended(x, y, call<fast>(x, y));
    std::memcpy(out, &result, count * sizeof(T));
  }

  [[gnu::cold, gnu::noinline]] static Vector redo(Mask lanes, Vector x, Vector y, Vector result) {
    for (int lane = 0; lane < kLanes; ++lane) {
      if (lanes[lane]) result[lane] = static_cast<T>(call<precise, long double>(x[lane], y[lane]));
    }
    return result;
  }
};

template <Op op, int arity, auto float32, auto float64, auto precise>
MathFunction choose(DType type) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  if constexpr (op == Op::Hypot) {
    return type == DType::Float32
               ? MathBlock<op, arity, float, quick_hypot<float, float32>, precise>::forms()
               : MathBlock<op, arity, double, quick_hypot<double, float64>, precise>::forms();
  }
#endif
  return type == DType::Float32 ? MathBlock<op, arity, float, float32, precise>::forms()
                                : MathBlock<op, arity, double, float64, precise>::forms();
}

}  // namespace

MathFunction math(Op op, DType type) {
  switch (op) {
#define STRIATE_OP(...)
#define STRIATE_MATH(Name, name, arity, rule, accuracy, doc) \
  case Op::Name:                                             \
    return choose<Op::Name, arity, STRIATE_SLEEF_##accuracy(name), ::name##l>(type);
#include "striate/ops.def"
    default: return {};
  }
}

}  // namespace striate::cpu::STRIATE_ISA
