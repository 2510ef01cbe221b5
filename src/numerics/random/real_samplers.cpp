#include <numbers>

#include "numerics/random/elementary.h"
#include "numerics/random/samplers.h"

namespace striate::random::samplers {
namespace {

Values each_word(Source& source, Value (*transform)(Value word)) {
  Values values = source.only();
  for (Value& value : values) value = transform(value);
  return values;
}

Value next_normal(Source& source) {
  const Values words = source.next();
  return unit_normals(words[0], words[1])[0];
}

/// A gamma variate is `body * exp(-decay / shape)`. Small shapes make that underflow, so ratios are
/// taken from the parts.
struct GammaParts {
  Value body;
  Value decay;
};

/// Marsaglia and Tsang (2000).
GammaParts gamma_parts(Source& source, Value shape) {
  const Value boosted = shape < 1;
  const Value d = select(boosted, shape + 1, shape) - 1.0 / 3;
  const Value c = (1.0 / 3) / sqrt(d);
  const Value slack = source.builder.variable(shape.like(0));
  const Value body = source.first_accepted(shape.type(), [&] {
    const Value y = c * next_normal(source);
    // The test's terms cancel, up to the fourth in the series of log1p.
    const Value remainder =
        select(abs(y) < 0x1p-7,
               (y * y) * (y * y) * polynomial(-y, {1.0 / 9, 1.0 / 8, 1.0 / 7, 1.0 / 6, 0.2, 0.25}),
               y * polynomial(y, {1.0 / 3, -0.5, 1}) - math(Op::Log1p, y));
    const Value excess = unit_exponential(source.next()[0]) - d * (3 * remainder);
    source.builder.assign(slack, excess);
    const Value root = 1 + y;
    return Source::Trial{d * (root * root * root), (root <= 0) | (excess < 0)};
  });
  // The exponential distribution is memoryless, so the accepted trial's excess is exponential too.
  return {body, select(boosted, source.builder.read(slack), shape.like(0))};
}

/// The factor by which the decays change the ratio x / y of variates of these shapes.
Value decay_ratio(const GammaParts& x, Value x_shape, const GammaParts& y, Value y_shape) {
  // Either quotient alone might overflow.
  const Value least = min(min(x_shape, y_shape), 1);
  return math(Op::Exp, (y.decay * (least / y_shape) - x.decay * (least / x_shape)) / least);
}

}  // namespace

Values bits(Source& source) { return source.only(); }
Values uniform(Source& source) { return each_word(source, unit_uniform); }
Values cauchy(Source& source) { return each_word(source, unit_cauchy); }

Values normal(Source& source) {
  Values values = source.only();
  for (std::size_t i = 0; i < values.size(); i += 2)
    std::ranges::copy(unit_normals(values[i], values[i + 1]), &values[i]);
  return values;
}

Values exponential(Source& source) {
  return each_word(source, [](Value word) { return unit_exponential(word); });
}

Values gumbel(Source& source) {
  return each_word(source,
                   [](Value word) { return -math(Op::Log, max(unit_exponential(word), 0x1p-55)); });
}

Values laplace(Source& source) {
  return each_word(source, [](Value word) { return signed_by(unit_exponential(word), word); });
}

Values logistic(Source& source) {
  return each_word(source, [](Value word) {
    // An odd multiple of 2^-53, so that neither side is zero.
    const Value u = unit_uniform(word | 0x800);
    return math(Op::Log, u / (1 - u));
  });
}

Value gamma(Source& source, Value shape) {
  const GammaParts parts = gamma_parts(source, shape);
  const auto decayed = [&] {
    return select(shape == 0, shape.like(0), parts.body * math(Op::Exp, -parts.decay / shape));
  };
  return source.branch(shape < 1, decayed, parts.body);
}

Value log_gamma(Source& source, Value shape, Value scale) {
  const GammaParts parts = gamma_parts(source, shape);
  return scale * math(Op::Log, parts.body) - parts.decay * (scale / shape);
}

Value beta(Source& source, Value a, Value b) {
  const GammaParts x = gamma_parts(source, a);
  const GammaParts y = gamma_parts(source, b);
  const Value odds = y.body / x.body * decay_ratio(y, b, x, a);
  const auto subnormal = [&] { return x.body / y.body * decay_ratio(x, a, y, b); };
  return source.branch(isinf(odds), subnormal, 1 / (1 + odds));
}

Value f(Source& source, Value dfnum, Value dfden) {
  const GammaParts x = gamma_parts(source, dfnum * 0.5);
  const GammaParts y = gamma_parts(source, dfden * 0.5);
  return x.body / y.body * (dfden / dfnum) * decay_ratio(x, dfnum * 0.5, y, dfden * 0.5);
}

Value noncentral_chisquare(Source& source, Value df, Value nonc) {
  // With df above 1, one degree of freedom takes the shift. Otherwise it is a Poisson mixture.
  const Value mixed = df <= 1;
  const Value mean = nonc * 0.5;
  const auto mixture = [&] { return df * 0.5 + (floor(mean) + poisson_offset(source, mean)); };
  const Value central = 2 * gamma(source, source.branch(mixed, mixture, (df - 1) * 0.5));
  const Value shifted = next_normal(source) + sqrt(nonc);
  return select(mixed, central, central + shifted * shifted);
}

Value noncentral_f(Source& source, Value dfnum, Value dfden, Value nonc) {
  const Value above = noncentral_chisquare(source, dfnum, nonc) / dfnum;
  return above / (gamma(source, dfden * 0.5) / (dfden * 0.5));
}

Value student(Source& source, Value df) {
  const Value z = next_normal(source);
  const Value shape = df * 0.5;
  const GammaParts parts = gamma_parts(source, shape);
  return select(isinf(df), z, z * sqrt(shape / parts.body) * math(Op::Exp, parts.decay / df));
}

Value triangular(Source& source, Value left, Value mode, Value right) {
  const Value u = unit_uniform(source.only()[0]);
  const Value base = right - left;
  const Value rising = (mode - left) / base;
  const Value x = select(u < rising, left + base * sqrt(u * rising),
                         right - base * sqrt((1 - u) * ((right - mode) / base)));
  return min(max(x, left), right);
}

/// Best and Fisher (1979), in terms of the tangent of half the angle. Unlike its cosine, that loses
/// nothing at either extreme of kappa.
Value vonmises(Source& source, Value mu, Value kappa) {
  const Value twice = 2 * kappa;
  const Value least = 0.5 + 0.5 / (math(Op::Hypot, twice, twice.like(1)) + twice);
  const Value spread = sqrt(least / (least + twice));
  const Value tangent = source.first_accepted(mu.type(), [&] {
    const Values words = source.next();
    const Value t = spread * unit_cauchy(words[0]);
    const Value y = least + twice * (t * t / (1 + t * t));
    return Source::Trial{t, unit_exponential(words[1]) < y - 1 - math(Op::Log, y)};
  });
  constexpr double pi = std::numbers::pi;
  const Value angle = math(Op::Fmod, mu, mu.like(2 * pi)) + 2 * math(Op::Atan, tangent);
  return select(angle > pi, angle - 2 * pi, select(angle < -pi, angle + 2 * pi, angle));
}

/// Michael, Schucany and Haas (1976). The two roots are `mean * ratio` and `mean / ratio`.
Value wald(Source& source, Value mean, Value scale) {
  const Value z = next_normal(source);
  const Value w = mean / scale * (0.5 * z * z);
  const Value ratio = 1 + w + sqrt(w) * sqrt(w + 2);
  const Value smaller = unit_uniform(source.next()[0]) * (1 + 1 / ratio) <= 1;
  return select(smaller, mean / ratio, mean * ratio);
}

Value weibull(Source& source, Value a) {
  return select(a == 0, a.like(0), math(Op::Pow, unit_exponential(source.only()[0]), 1 / a));
}

}  // namespace striate::random::samplers
