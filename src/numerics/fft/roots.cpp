#include "numerics/fft/roots.h"

#include <bit>
#include <numbers>

#include "ops/recording/record.h"

namespace striate::fft {
namespace {

/// Single precision is rounded from double where the device has it.
DType working_type(const Array& beside) {
  return ops::device_state_of(beside).has_float64() ? DType::Float64 : DType::Float32;
}

/// w(n) to the power k, for 0 <= k < n. Integers fold the angle into the first eighth of a turn, so
/// that its rounding error stays small and the symmetries are exact.
Complex root(Value k, Value n, DType type) {
  const Value lower = k * 2 > n;
  Value eighths = select(lower, n - k, k) * 8;
  const Value left = eighths > n * 2;
  eighths = select(left, n * 4 - eighths, eighths);
  const Value steep = eighths > n;
  eighths = select(steep, n * 2 - eighths, eighths);
  const Value angle = convert(eighths, type) / convert(n, type) * (std::numbers::pi / 4);
  const Value cosine = math(Op::Cos, angle);
  const Value sine = math(Op::Sin, angle);
  const Value x = select(steep, sine, cosine);
  const Value y = select(steep, cosine, sine);
  return {select(left, -x, x), select(lower, y, 0 - y)};
}

Numbers packed(KernelWriter& writer, int array) {
  return {writer.array(array).id, writer.integer(0), writer.integer(1)};
}

Complex rounded(Complex z, DType type) { return {convert(z.re, type), convert(z.im, type)}; }

void generate_table(KernelWriter& writer, DType type) {
  const Value coarse = writer.word(0);
  const Value fine = writer.word(1);
  for_places(writer, 4, [&](const Sweep::Run& run, const Lanes& lanes) {
    const Value i = run.position + lanes.column();
    const Value k =
        select(i < coarse, i, select(i < fine, (i - coarse) << writer.word(2), i - fine));
    Complex w = root(k, select(i < coarse, coarse, writer.word(3)), type);
    // A fine factor is near 1, so the table holds it minus 1. This formula avoids cancellation.
    const Value less_one = select(w.re > 0.5, -(w.im * w.im) / (w.re + 1), w.re - 1);
    w.re = select(i < fine, w.re, less_one);
    lanes.store(packed(writer, 0), run.to, writer.integer(2), rounded(w, writer.array(0).dtype));
  });
}

void generate_chirp(KernelWriter& writer, DType type) {
  constexpr int kLowBits = 20;
  const Value n = writer.word(0);
  for_places(writer, 2, [&](const Sweep::Run& run, const Lanes& lanes) {
    const Value k = run.position + lanes.column();
    // The square is taken in two steps, so that it cannot overflow below 2^41 points.
    const Value high = k * (k >> kLowBits) % (n * 2);
    const Value square = ((high << kLowBits) + k * (k & ((1 << kLowBits) - 1))) % (n * 2);
    const Complex w = rounded(root(square, n * 2, type), writer.array(0).dtype);
    const Value zero = w.re.like(0);
    const Complex value{select(k < n, w.re, zero), select(k < n, w.im, zero)};
    lanes.store(packed(writer, 0), run.to, writer.integer(2), value);
    lanes.store(packed(writer, 0), writer.word(1) * 2 - run.to, writer.integer(-2), value);
  });
}

std::int64_t bits_of(std::int64_t value) { return std::bit_width<std::uint64_t>(value); }

}  // namespace

RootTable::RootTable(const Array& beside, std::int64_t small, std::int64_t large,
                     std::int64_t limit, std::int64_t reach)
    : coarse(small),
      fine(coarse + ceil_div(limit, std::int64_t{1} << bits_of(limit) / 2)),
      shift(bits_of(limit) / 2),
      reals(primitives::scratch(
          beside, {fine + std::min(limit, std::max(std::int64_t{1} << shift, reach + 1)), 2},
          beside.dtype())) {
  Sweep::of_places(beside, {{reals.shape()[0], 0, 2, 1}})
      .run({.name = "fft_roots", .arrays = {reals}, .words = {coarse, fine, shift, large}},
           [&](KernelWriter& writer) { generate_table(writer, working_type(beside)); });
}

Roots::Roots(KernelWriter& writer, int array)
    : table_(packed(writer, array)),
      coarse_(writer.word(0)),
      fine_(writer.word(1)),
      shift_(writer.word(2)) {}

Complex Roots::small(const Lanes& lanes, Value exponent) const {
  return lanes.load(table_, exponent * 2);
}

Complex Roots::large(const Lanes& lanes, Value exponent, Value step) const {
  const Value high = exponent >> shift_;
  const Complex coarse = lanes.load(table_, (coarse_ + high) * 2);
  const Complex first =
      coarse + coarse * lanes.load(table_, (fine_ + exponent - (high << shift_)) * 2);
  return first + first * lanes.load(table_, fine_ * 2, step * 2);
}

Signal chirp(const Array& beside, std::int64_t n, std::int64_t length) {
  // The mirror image of the first element falls on a spare one at the end.
  const Array reals = primitives::scratch(beside, {length + 1, 2}, beside.dtype());
  Sweep::of_places(beside, {{length / 2 + 1, 0, 2, 1}})
      .run({.name = "fft_chirp", .arrays = {reals}, .words = {n, length}},
           [&](KernelWriter& writer) { generate_chirp(writer, working_type(beside)); });
  return {reals, {1, length, 1}, {0, 2, 0}};
}

}  // namespace striate::fft
