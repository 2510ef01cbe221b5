#include "numerics/fft/stages.h"

#include <cmath>
#include <numbers>

#include "core/error.h"

namespace striate::fft {
namespace {

constexpr int kRadixBits = 7;
/// Keeps the parts of the tiles out of each other's sets in a CPU's cache.
constexpr int kPadding = 80;
/// The radices with straight-line code, in the order of use. Other primes share one loop.
constexpr std::array kUnrolledRadices{8, 4, 2, 5, 3};

using Points = std::vector<Complex>;

/// a - i b, and a + i b.
std::pair<Complex, Complex> quarter_turns(Complex a, Complex b) {
  return {{a.re + b.im, a.im - b.re}, {a.re - b.im, a.im + b.re}};
}

/// Terms k and n - k share their products, by way of the sums and differences of mirrored points.
Points odd_butterfly(const Points& x) {
  const std::size_t n = x.size();
  Points y(n, x[0]);
  for (std::size_t k = 1; 2 * k < n; ++k) {
    y[0] = y[0] + (x[k] + x[n - k]);
    Complex even = x[0];
    Complex odd;
    for (std::size_t j = 1; 2 * j < n; ++j) {
      const long double angle = 2 * std::numbers::pi_v<long double> * (j * k % n) / n;
      even = even + (x[j] + x[n - j]) * x[0].re.like(static_cast<double>(std::cos(angle)));
      const Complex term = (x[j] - x[n - j]) * x[0].re.like(static_cast<double>(std::sin(angle)));
      odd = j == 1 ? term : odd + term;
    }
    std::tie(y[k], y[n - k]) = quarter_turns(even, odd);
  }
  return y;
}

/// The transform of an odd number of points, or of 2, 4 or 8.
Points butterfly(const Points& x) {
  const std::size_t n = x.size();
  if (n % 2 == 1) return odd_butterfly(x);
  std::array<Points, 2> halves;
  for (std::size_t j = 0; j < n; ++j) halves[j % 2].push_back(x[j]);
  const Points even = butterfly(halves[0]);
  const Points odd = butterfly(halves[1]);
  Points y(n);
  for (std::size_t k = 0; k < n / 2; ++k) {
    const std::size_t eighths = 8 * k / n;
    Complex b = odd[k];
    if (eighths % 2 == 1) b = Complex{b.re + b.im, b.im - b.re} * b.re.like(std::sqrt(0.5));
    std::tie(y[k], y[k + n / 2]) =
        eighths < 2 ? std::pair(even[k] + b, even[k] - b) : quarter_turns(even[k], b);
  }
  return y;
}

/// Splits sequences of `radix` x `rest` points into `radix` times as many of `rest` points. Earlier
/// stages have made `done` sequences of each column, and all `width` of them lie side by side.
struct Stage {
  KernelWriter& writer;
  const Roots& roots;
  Numbers from;
  Numbers to;
  Value radix;
  Value rest;
  Value done;
  Value width;

  Complex point(const Lanes& lanes, Value row, Value j) const {
    return lanes.load(from, (row + j * rest) * width, writer.integer(1));
  }
  void put(const Lanes& lanes, Value row, Value k, Complex term, bool turned = true) const {
    lanes.store(to, (row * radix + k) * width, writer.integer(1),
                turned ? term * roots.small(lanes, row * done * k) : term);
  }

  void unrolled(int count) const {
    for_cells(writer, rest, width, [&](Value row, const Lanes& lanes) {
      Points x;
      for (int j = 0; j < count; ++j) x.push_back(point(lanes, row, writer.integer(j)));
      const Points y = butterfly(x);
      for (int k = 0; k < count; ++k) put(lanes, row, writer.integer(k), y[k], k > 0);
    });
  }

  /// As `odd_butterfly`, with a cell for each pair of terms.
  void looped(DType dtype) const {
    ir::Builder& builder = writer.builder;
    const Value pairs = (radix >> 1) + 1;
    for_cells(writer, rest * pairs, width, [&](Value cell, const Lanes& lanes) {
      const Value row = primitives::small_quotient(cell, pairs);
      const Value k = cell - row * pairs;
      const Complex first = point(lanes, row, writer.integer(0));
      const primitives::Register even({dtype, first.re, first.im});
      const primitives::Register odd({dtype, first.re.like(0), first.re.like(0)});
      const auto read = [](const primitives::Register& sum) {
        const ir::Number value = sum.read();
        return Complex{value.re, value.im};
      };
      const Value exponent = builder.variable(k, writer.target.simt);
      builder.loop(writer.integer(1), pairs, [&](Value j) {
        const Value now = builder.read(exponent);
        const Complex w = roots.small(lanes, now * (rest * done));
        const Complex a = point(lanes, row, j);
        const Complex b = point(lanes, row, radix - j);
        const Complex sum = read(even) + (a + b) * w.re;
        const Complex difference = read(odd) - (a - b) * w.im;
        even.assign({dtype, sum.re, sum.im});
        odd.assign({dtype, difference.re, difference.im});
        builder.assign(exponent, select(now + k < radix, now + k, now + k - radix));
      });
      const auto [term, mirror] = quarter_turns(read(even), read(odd));
      put(lanes, row, select(k == 0, k, radix - k), mirror);
      put(lanes, row, k, term);
    });
  }
};

}  // namespace

std::int64_t pack_radices(std::int64_t length) {
  std::int64_t packed = 0;
  int bits = 0;
  const auto extract = [&](std::int64_t radix) {
    for (; length % radix == 0; length /= radix, bits += kRadixBits) packed |= radix << bits;
  };
  for (const int radix : kUnrolledRadices) extract(radix);
  for (std::int64_t radix = 7; length > 1 && radix <= kLargestRadix; radix += 2) extract(radix);
  ensure(length == 1, "a tile's length has only small factors");
  return packed;
}

Tiles::Tiles(KernelWriter& writer, std::int64_t capacity, Value rows, Value columns)
    : writer_(writer),
      pitch_(capacity + (writer.target.simt ? 0 : kPadding)),
      buffer_(writer.builder.local_buffer(writer.array(0).dtype, 4 * pitch_)),
      rows_(rows),
      columns_(columns),
      start_(writer.builder.variable(writer.integer(0), false)) {}

Numbers Tiles::at(Value start) const { return {buffer_, start, start + writer_.integer(pitch_)}; }
Numbers Tiles::current() const { return at(writer_.builder.read(start_)); }

void Tiles::synchronise() const {
  if (writer_.target.simt) writer_.builder.barrier();
}

void Tiles::transform(Value radices, const Roots& roots) const {
  ir::Builder& builder = writer_.builder;
  const Value product = builder.variable(writer_.integer(1), false);
  const Value unused =
      builder.pure(ir::Code::Clz, DType::UInt64, {convert(radices, DType::UInt64)});
  const Value bits = 64 - convert(unused, DType::Int64);
  builder.loop(writer_.integer(0), bits, writer_.integer(kRadixBits), [&](Value bit) {
    const Value radix = (radices >> bit) & ((1 << kRadixBits) - 1);
    const Value done = builder.read(product);
    const Value start = builder.read(start_);
    const Value other = writer_.integer(2 * pitch_) - start;
    const Value rest = primitives::small_quotient(rows_, done * radix);
    const Stage stage{writer_, roots, at(start), at(other), radix, rest, done, done * columns_};
    Value is_other;
    for (const int count : kUnrolledRadices) {
      builder.when(radix == count, [&] { stage.unrolled(count); });
      is_other = both(is_other, radix != count);
    }
    builder.when(is_other,
                 [&] { stage.looped(promote(writer_.array(0).dtype, DType::Complex64)); });
    builder.assign(product, done * radix);
    builder.assign(start_, other);
    synchronise();
  });
}

}  // namespace striate::fft
