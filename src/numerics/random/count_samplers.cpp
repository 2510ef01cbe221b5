// Large counts are drawn as offsets from the floor of their mean, so that they keep their last
// digits and the tests for rejection do not cancel.

#include <cmath>
#include <numbers>

#include "ir/scalar/number.h"
#include "numerics/random/elementary.h"
#include "numerics/random/samplers.h"

namespace striate::random::samplers {
namespace {

/// Below this mean a search is short, and transformed rejection does not hold.
constexpr double kSmallMean = 10;
/// With such a mean, the chance that a search gets this far is below 1e-50.
constexpr int kLongestSearch = 96;

Value to_real(Value count) { return convert(count, DType::Float64); }
/// Converts to Int64, and saturates.
Value to_count(Value real) { return ir::cast({real.type(), real}, DType::Int64).re; }

/// log(gamma(z)) minus Stirling's formula for it, for a whole z from 1 up.
Value stirling_error(Value z) {
  constexpr double kFirst[] = {0.08106146679532726,  0.0413406959554093,   0.02767792568499834,
                               0.020790672103765093, 0.016644691189821193, 0.013876128823070748,
                               0.01189670994589177,  0.010411265261972096};
  const Value r = 1 / z;
  Value error = r * polynomial(r * r, {1.0 / 1188, -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12});
  for (int i = 0; i < std::ssize(kFirst); ++i) error = select(z == i + 1, z.like(kFirst[i]), error);
  return error;
}

/// -log(P(k) * sqrt(2 pi mean)) for a Poisson variate, where `excess` is k - mean. Binomial and
/// hypergeometric probabilities are products of such factors, as in Loader (2000).
Value surprise(Value k, Value mean, Value excess) {
  return (k + 0.5) * math(Op::Log1p, (excess + 1) / mean) - (excess + 1) + stirling_error(k + 1);
}

/// Inverts a distribution, given P(0) and P(k + 1) / P(k).
Value search(Source& source, Value first, const std::function<Value(Value k)>& ratio) {
  ir::Builder& builder = source.builder;
  const Value left = builder.variable(unit_uniform(source.next()[0]));
  const Value chance = builder.variable(first);
  const Value count = builder.variable(first.like(0));
  builder.begin_loop();
  const Value u = builder.read(left);
  const Value p = builder.read(chance);
  const Value k = builder.read(count);
  // Rounding may leave a little of u when the probabilities have run out.
  builder.exit_if(~((u >= p) & (p > 0x1p-56) & (k < kLongestSearch)));
  builder.assign(left, u - p);
  builder.assign(chance, p * ratio(k));
  builder.assign(count, k + 1);
  builder.end();
  return builder.read(count);
}

/// The hat function of Hörmann's transformed rejection (1993), and the range of possible offsets.
struct Hat {
  Value a, b, centre, height, lowest, highest;
};

Value transformed_rejection(Source& source, const Hat& hat,
                            const std::function<Value(Value offset)>& surprise_at) {
  return source.first_accepted(DType::Float64, [&] {
    const Values words = source.next();
    const Value u = unit_uniform(words[0]) - 0.5;
    const Value r = 1 / (0.5 - abs(u));
    const Value offset = floor((2 * hat.a * r + hat.b) * u + hat.centre);
    const Value needed = surprise_at(offset) + math(Op::Log, hat.height / (hat.a * r * r + hat.b));
    return Source::Trial{offset, (offset < hat.lowest) | (offset > hat.highest) |
                                     (unit_exponential(words[1]) < needed)};
  });
}

/// The high word of a 128-bit product.
Value high_product(Value x, Value y) {
  const auto low = [](Value wide) { return wide & UINT32_MAX; };
  const Value first = (x >> 32) * low(y) + (low(x) * low(y) >> 32);
  const Value second = low(x) * (y >> 32) + low(first);
  return (x >> 32) * (y >> 32) + (first >> 32) + (second >> 32);
}

}  // namespace

/// Lemire (2019). A count of 0 stands for 2^64.
Value integer(Source& source, Value low, Value high, Value extra) {
  const Value count = high - low + extra;
  return low + source.first_accepted(DType::UInt64, [&] {
    const Value word = source.next()[0];
    const Value rest = word * count;
    const auto uneven = [&] { return rest < (0 - count) % max(count, 1); };
    return Source::Trial{select(count == 0, word, high_product(word, count)),
                         source.branch(rest < count, uneven, rest < count)};
  });
}

Value poisson_offset(Source& source, Value mean) {
  const Value base = floor(mean);
  const auto small = [&] {
    return search(source, math(Op::Exp, -mean), [&](Value k) { return mean / (k + 1); }) - base;
  };
  const auto large = [&] {
    const Value part = mean - base;
    const Value b = 0.931 + 2.53 * sqrt(mean);
    const Value height = (1.1239 + 1.1328 / (b - 3.4)) * sqrt(2 * std::numbers::pi * mean);
    return transformed_rejection(
        source, {-0.059 + 0.02483 * b, b, part + 0.43, height, -base, mean.like(HUGE_VAL)},
        [&](Value offset) { return surprise(base + offset, mean, offset - part); });
  };
  return source.branch(mean >= kSmallMean, large,
                       source.branch(mean < kSmallMean, small, mean.like(0)));
}

Value poisson(Source& source, Value mean) {
  const Value offset = poisson_offset(source, mean);
  const Value rounded = floor(mean) + offset;
  return select(rounded < 0x1p63, to_count(floor(mean)) + to_count(offset), to_count(rounded));
}

Value binomial(Source& source, Value n, Value p) {
  const Value flipped = p > 0.5;
  const Value rare = select(flipped, 1 - p, p);
  const Value trials = to_real(n);
  const Value mean = trials * rare;
  const Value base = floor(mean);
  const auto small = [&] {
    const Value odds = rare / (1 - rare);
    const auto ratio = [&](Value k) { return odds * (trials - k) / (k + 1); };
    return search(source, math(Op::Exp, trials * math(Op::Log1p, -rare)), ratio) - base;
  };
  const auto large = [&] {
    const Value part = mean - base;
    const auto surprise_at = [&](Value offset) {
      return surprise(base + offset, mean, offset - part) +
             surprise(trials - base - offset, trials - mean, part - offset);
    };
    const Value deviation = sqrt(mean * (1 - rare));
    const Value b = 1.15 + 2.53 * deviation;
    const Value at_mode = surprise_at(floor(part + rare));
    return transformed_rejection(source,
                                 {-0.0873 + 0.0248 * b + 0.01 * rare, b, part + 0.5,
                                  (2.83 + 5.1 / b) * deviation, -base, trials - base},
                                 [&](Value offset) { return surprise_at(offset) - at_mode; });
  };
  const Value offset = source.branch(mean >= kSmallMean, large,
                                     source.branch(mean < kSmallMean, small, mean.like(0)));
  const Value count = min(to_count(base) + to_count(offset), n);
  return select(flipped, n - count, count);
}

/// Stadlober's ratio of uniforms (1989), on the smallest cell of the two-by-two table.
Value hypergeometric(Source& source, Value ngood, Value nbad, Value nsample) {
  const Value whole = ngood + nbad;
  const Value total = to_real(whole);
  const Value marked = to_real(min(ngood, nbad));
  const Value taken = to_real(min(nsample, whole - nsample));
  const auto cell = [&] {
    const Value mean = taken * marked / total;
    const Value rest = total - marked - taken;
    const auto surprise_at = [&](Value k) {
      return surprise(k, mean, k - mean) + surprise(marked - k, marked - mean, mean - k) +
             surprise(taken - k, taken - mean, mean - k) +
             surprise(rest + k, rest + mean, k - mean);
    };
    const Value variance = mean * (1 - marked / total) * (total - taken) / (total - 1);
    const Value width = std::sqrt(8 / std::numbers::e) * sqrt(variance + 0.5) +
                        (3 - std::sqrt(12 / std::numbers::e));
    const Value at_mode = surprise_at(floor((taken + 1) * (marked + 1) / (total + 2)));
    return source.first_accepted(DType::Float64, [&] {
      const Values words = source.next();
      const Value u = 1 - unit_uniform(words[0]);
      const Value k = floor(mean + 0.5 + width * (unit_uniform(words[1]) - 0.5) / u);
      return Source::Trial{k, (k < 0) | (k > min(marked, taken)) |
                                  (2 * math(Op::Log, u) > at_mode - surprise_at(k))};
    });
  };
  const Value k = to_count(source.branch((marked > 0) & (taken > 0), cell, total.like(0)));
  const Value sampled = select(nsample > whole - nsample, min(ngood, nbad) - k, k);
  return select(ngood > nbad, nsample - sampled, sampled);
}

Value geometric(Source& source, Value p) {
  return to_count(1 + floor(unit_exponential(source.only()[0]) / -math(Op::Log1p, -p)));
}

/// Kemp (1981): a mixture of geometric distributions.
Value logseries(Source& source, Value p) {
  const Values words = source.only();
  const Value success = math(Op::Exp, unit_uniform(words[0]) * math(Op::Log1p, -p));
  return to_count(1 + floor(unit_exponential(words[1]) / -math(Op::Log1p, -success)));
}

Value negative_binomial(Source& source, Value n, Value p) {
  return poisson(source, gamma(source, n) * ((1 - p) / p));
}

/// Devroye (1986). Proposals stop at 2^63, or an `a` near 1 would reject nearly all of them.
Value zipf(Source& source, Value a) {
  const Value power = a - 1;
  const auto fall = [&](Value logarithm) { return -math(Op::Expm1, -power * logarithm); };
  const Value reach = fall(a.like(63 * std::numbers::ln2));
  const Value at_one = fall(a.like(std::numbers::ln2));
  return to_count(source.first_accepted(DType::Float64, [&] {
    const Values words = source.next();
    const Value k = floor(math(Op::Exp, -math(Op::Log1p, -reach * unit_uniform(words[0])) / power));
    return Source::Trial{k, unit_uniform(words[1]) * k * fall(math(Op::Log1p, 1 / k)) > at_one};
  }));
}

}  // namespace striate::random::samplers
