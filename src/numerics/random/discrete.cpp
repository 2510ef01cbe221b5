// The methods that give integers: their checks, and the samplers that they are made of.

#include <cmath>

#include "core/error.h"
#include "core/layout.h"
#include "numerics/random/draw.h"

namespace striate::random {
namespace {

/// NumPy's limit: ten standard deviations below 2^63.
constexpr double kLargestMean = 9.223372006484771e18;

void require_bounds(Draw& draw, const Parameter& low, const Parameter& high,
                    const IntegerOptions& options) {
  const DType dtype = options.dtype;
  const int bits = dtype == DType::Bool ? 1 : 8 * itemsize(dtype) - (is_signed(dtype) ? 1 : 0);
  const std::uint64_t most = UINT64_MAX >> (64 - bits);
  const std::int64_t least = is_signed(dtype) ? -static_cast<std::int64_t>(most) - 1 : 0;
  const int excluded = options.endpoint ? 0 : 1;
  const auto outside = [&](std::string_view which) {
    return fmt::format("{} is out of bounds for {}", which, name(dtype));
  };
  const auto too_low = [=](const auto& x) { return x < least; };
  const auto too_high = [=](const auto& x) { return (x > most) & (x - excluded > most); };
  draw.refuse(outside("low"), too_low, low);
  draw.refuse(outside("high"), too_high, high);
  if (options.endpoint) return draw.refuse("low must be at most high", std::greater(), low, high);
  const std::string unordered = "low must be below high";
  if (std::ranges::count(high.values(), 0x1p64L) == 0)
    return draw.refuse(unordered, std::greater_equal(), low, high);
  // No array can hold 2^64, so compare with the last number that can be drawn.
  std::vector<long double> values = high.values();
  for (long double& value : values) --value;
  const Parameter last(std::move(values), high.shape(), DType::UInt64);
  draw.refuse(
      unordered, [](const auto& x) { return x < 0; }, last);
  draw.refuse(unordered, std::greater(), low, last);
}

/// Truncates floats on the host, as Python's `int` does.
Parameter truncated(const Parameter& x) {
  if (x.array() || !is_float(x.dtype())) return x;
  std::vector<long double> values = x.values();
  for (long double& value : values) value = std::trunc(value);
  return {std::move(values), x.shape(), DType::Int64};
}

}  // namespace

Array Generator::integers(const Parameter& low, const Parameter& high,
                          const IntegerOptions& options) {
  if (is_inexact(options.dtype))
    fail<TypeError>("integers: dtype must be an integer or bool, not {}", name(options.dtype));
  Draw draw(*this, "integers", {options.size, options.queue, options.depends}, {low, high});
  draw.require_whole(low, "low");
  draw.require_whole(high, "high");
  if (element_count(draw.shape()) > 0)
    require_bounds(draw, truncated(low), truncated(high), options);
  const Array words = draw.sample(
      samplers::integer,
      {draw.whole(low, DType::UInt64), draw.whole(high, DType::UInt64), word(options.endpoint)});
  return draw.finish(asarray(words, {.dtype = options.dtype}));
}

Array Generator::bits(const DrawOptions& options) {
  Draw draw(*this, "bits", options);
  return draw.finish(draw.sample(samplers::bits));
}

std::vector<std::byte> Generator::bytes(std::int64_t length, const QueueOptions& options) {
  if (length < 0) fail<ValueError>("bytes: the length, {}, is negative", length);
  const CallScope call(options.queue, options.depends);
  const Array words = bits({.size = Shape{length / 8 + (length % 8 != 0 ? 1 : 0)}});
  wait(words);
  std::vector<std::byte> result(words.nbytes());
  words.copy_to_host(result.data());
  result.resize(length);
  return result;
}

Array Generator::binomial(const Parameter& n, const Parameter& p, const DrawOptions& options) {
  Draw draw(*this, "binomial", options, {n, p});
  draw.require_trials(n, "n");
  draw.require(p, "p", Domain::Probability);
  return draw.finish(draw.sample(samplers::binomial, {draw.whole(n), draw.real(p)}));
}

Array Generator::geometric(const Parameter& p, const DrawOptions& options) {
  Draw draw(*this, "geometric", options, {p});
  draw.require(p, "p", Domain::PositiveProbability);
  return draw.finish(draw.sample(samplers::geometric, {draw.real(p)}));
}

Array Generator::hypergeometric(const Parameter& ngood, const Parameter& nbad,
                                const Parameter& nsample, const DrawOptions& options) {
  Draw draw(*this, "hypergeometric", options, {ngood, nbad, nsample});
  draw.require_trials(ngood, "ngood");
  draw.require_trials(nbad, "nbad");
  draw.require_trials(nsample, "nsample");
  const auto huge = [](const auto& good, const auto& bad) { return (good >= 1e9) | (bad >= 1e9); };
  const auto exceeds = [](const auto& good, const auto& bad, const auto& sample) {
    return sample > good + bad;
  };
  draw.refuse("ngood and nbad must be below 1000000000", huge, ngood, nbad);
  draw.refuse("nsample must be at most ngood + nbad", exceeds, truncated(ngood), truncated(nbad),
              truncated(nsample));
  return draw.finish(draw.sample(samplers::hypergeometric,
                                 {draw.whole(ngood), draw.whole(nbad), draw.whole(nsample)}));
}

Array Generator::logseries(const Parameter& p, const DrawOptions& options) {
  Draw draw(*this, "logseries", options, {p});
  draw.require(p, "p", Domain::ProbabilityBelowOne);
  return draw.finish(draw.sample(samplers::logseries, {draw.real(p)}));
}

Array Generator::negative_binomial(const Parameter& n, const Parameter& p,
                                   const DrawOptions& options) {
  Draw draw(*this, "negative_binomial", options, {n, p});
  draw.require(n, "n", Domain::PositiveNumber);
  draw.require(p, "p", Domain::PositiveProbability);
  const auto overflows = [](const auto& count, const auto& chance) {
    using std::sqrt;
    return (1 - chance) / chance * (count + 10 * sqrt(count)) > kLargestMean;
  };
  draw.refuse("n is too large, or p too small, for the result to fit int64", overflows, n, p);
  return draw.finish(draw.sample(samplers::negative_binomial, {draw.real(n), draw.real(p)}));
}

Array Generator::poisson(const Parameter& lam, const DrawOptions& options) {
  Draw draw(*this, "poisson", options, {lam});
  const auto outside = [](const auto& x) {
    return (x < 0) | (x > kLargestMean) | (x == HUGE_VAL) | (x != x);
  };
  draw.refuse("lam must be from 0 to 9.2e18, and not NaN", outside, lam);
  return draw.finish(draw.sample(samplers::poisson, {draw.real(lam)}));
}

Array Generator::zipf(const Parameter& a, const DrawOptions& options) {
  Draw draw(*this, "zipf", options, {a});
  draw.require(a, "a", Domain::AboveOne);
  return draw.finish(draw.sample(samplers::zipf, {draw.real(a)}));
}

}  // namespace striate::random
