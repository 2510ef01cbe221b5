// Choosing the bins of a histogram. The arithmetic rounds as NumPy's does, since a last digit can
// decide their number.

#include <cmath>
#include <numbers>
#include "core/error.h"
#include "ops/formulas.h"
#include "ops/recording/record.h"
#include "ops/recording/scalars.h"
#include "striate/elementwise.h"
#include "striate/indexing.h"
#include "striate/joining.h"
#include "striate/statistics.h"
#include "striate/views.h"

namespace striate {
namespace {

using ops::combine;
using Range = std::pair<Scalar, Scalar>;

Scalar as_double(double value) { return Scalar(value).with_dtype(DType::Float64); }

/// The least and the greatest sample. Without samples, NumPy takes the unit interval.
Range extremes(const Array& x) {
  if (x.size() == 0) return {0, 1};
  // Stacking the two reductions lets them share a kernel.
  const Array both = stack(std::array{min(x), max(x)}).to_device("cpu");
  return {ops::read_scalar(both(0)), ops::read_scalar(both(1))};
}

Range outer_edges(const Range& ends) {
  const auto& [first, last] = ends;
  if (!std::isfinite(first.real()) || !std::isfinite(last.real()) || first.real() > last.real()) {
    fail<ValueError>("histogram: the range [{}, {}] must be finite and in order", first.real(),
                     last.real());
  }
  if (first.real() < last.real()) return {first, last};
  return {combine(Op::Subtract, first, 0.5), combine(Op::Add, last, 0.5)};
}

/// Integers subtract exactly, and floats in their own precision.
Scalar length_of(const Range& range) {
  const auto& [first, last] = range;
  if (!is_integer(first.dtype()) || !is_integer(last.dtype()))
    return combine(Op::Subtract, last, first);
  return as_double(static_cast<double>(ops::exact_value(last) - ops::exact_value(first)));
}

double doane_bins(const Array& x, double n) {
  const Scalar deviation = ops::read_scalar(stddev(x));
  if (n <= 2 || !(deviation.real() > 0)) return HUGE_VAL;
  const auto skew = mean(pow((x - mean(x)) / deviation, 3)).item<double>();
  const double error = std::sqrt(6 * (n - 2) / ((n + 1) * (n + 3)));
  return 1 + std::log2(n) + std::log2(1 + std::abs(skew) / error);
}

/// The number of bins with the least squared error, by leave-one-out cross-validation.
std::int64_t stone_bins(const Array& x, double n, const Scalar& spread, const Range& range) {
  const Array squares = empty({std::max<std::int64_t>(100, std::lround(std::floor(std::sqrt(n))))},
                              {.device = x.device()});
  for (std::int64_t i = 0; i < squares.size(); ++i) {
    const Array edges = histogram_bin_edges(x, i + 1, {.range = range});
    squares(i) = sum(square(histogram(x, edges, {.uniform = true}) / n));
  }
  std::vector<double> errors = squares.to_vector<double>();
  for (std::size_t i = 0; i < errors.size(); ++i)
    errors[i] = (2 - (n + 1) * errors[i]) / combine(Op::Divide, spread, i + 1).real();
  return std::ranges::min_element(errors) - errors.begin() + 1;
}

/// The width of a bin, for samples that are not all equal. Zero stands for one bin.
Scalar width_by_rule(BinRule rule, const Array& x, const Scalar& spread, const Range& range) {
  const auto n = static_cast<double>(x.size());
  const auto share = [&](const Scalar& bins) { return combine(Op::Divide, spread, bins); };
  const auto by = [&](BinRule other) { return width_by_rule(other, x, spread, range).real(); };
  switch (rule) {
    case BinRule::Auto:
      return as_double(
          std::min(std::max(by(BinRule::FreedmanDiaconis), by(BinRule::SquareRoot) / 2),
                   by(BinRule::Sturges)));
    case BinRule::Doane: return share(as_double(doane_bins(x, n)));
    case BinRule::FreedmanDiaconis: {
      const auto quartiles =
          quantile(x, std::array{0.25, 0.75}, {.dtype = DType::Float64}).to_vector<double>();
      return as_double(2 * (quartiles[1] - quartiles[0]) * std::pow(n, -1.0 / 3));
    }
    case BinRule::Rice: return share(2 * std::pow(n, 1.0 / 3));
    case BinRule::Scott:
      return combine(Op::Multiply, std::pow(24 * std::sqrt(std::numbers::pi) / n, 1.0 / 3),
                     ops::read_scalar(stddev(x)));
    case BinRule::SquareRoot: return share(as_double(std::sqrt(n)));
    case BinRule::Stone: return share(stone_bins(x, n, spread, range));
    default: return share(as_double(std::log2(n) + 1));
  }
}

std::int64_t count_by_rule(BinRule rule, const Array& x, const Range& ends, const Range& range) {
  const Scalar spread = x.size() > 0 ? length_of(ends) : 0;
  Scalar width = spread.real() > 0 ? width_by_rule(rule, x, spread, range) : 0;
  if (width.real() == 0) return 1;
  if (is_integer(x.dtype()) && width.real() < 1) width = 1;
  const double count = std::ceil(combine(Op::Divide, length_of(range), width).real());
  if (!(count < 0x1p63)) fail<ValueError>("histogram: the rule gives {} bins", count);
  return static_cast<std::int64_t>(count);
}

/// Whether rounding could make two edges equal. The ends alone usually rule that out, which spares
/// a wait for the device.
bool may_coincide(const Range& range, std::int64_t count, DType dtype) {
  const auto [digits, least] = dtype == DType::Float16   ? std::pair(10, 0x1p-14)
                               : dtype == DType::Float32 ? std::pair(23, 0x1p-126)
                                                         : std::pair(52, 0x1p-1022);
  const double first = range.first.real();
  const double last = range.second.real();
  const double spacing = std::ldexp(std::max({std::abs(first), std::abs(last), least}), -digits);
  return (last - first) / static_cast<double>(count) < 8 * spacing;
}

}  // namespace

Array histogram_bin_edges(const Array& x, std::variant<std::int64_t, BinRule> bins,
                          const EdgeOptions& options) {
  return ordered(options, [&] {
    if (const auto* given = std::get_if<std::int64_t>(&bins); given != nullptr && *given < 1)
      fail<ValueError>("histogram: the number of bins must be positive, not {}", *given);
    if (is_complex(x.dtype())) fail<TypeError>("histogram: complex numbers have no bins");
    const Range ends = options.range ? *options.range : extremes(x);
    const Range range = outer_edges(ends);
    const auto& [first, last] = range;
    const auto count_by = [&](BinRule rule) {
      if (!options.range) return count_by_rule(rule, ravel(x), ends, range);
      const Array inside = gather(x, {(x >= range.first) & (x <= range.second)});
      return count_by_rule(rule, inside, extremes(inside), range);
    };
    const auto* rule = std::get_if<BinRule>(&bins);
    const std::int64_t count = rule == nullptr ? std::get<std::int64_t>(bins) : count_by(*rule);
    if (!std::isfinite(length_of(range).real())) {
      fail<ValueError>("histogram: the width of the range [{}, {}] overflows; give the edges",
                       first.real(), last.real());
    }
    const std::int64_t points = element_count({count}) + 1;
    if (options.joint) return linspace(first, last, points, {.device = x.device()});

    const DType dtype = result_type(std::array<Operand, 4>{first, last, x, 1.0});
    Array edges = linspace(first, last, points, {.dtype = dtype, .device = x.device()});
    if (may_coincide(range, count, dtype) &&
        ops::holds(any(edges(slice({}, -1)) >= edges(slice(1, {}))))) {
      fail<ValueError>("histogram: {} cannot tell {} bins apart in [{}, {}]", name(dtype), count,
                       first.real(), last.real());
    }
    return edges;
  });
}

}  // namespace striate
