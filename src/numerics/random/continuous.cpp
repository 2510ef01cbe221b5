// The methods that give floats: their checks, and the samplers that they are made of.

#include <cfloat>

#include "core/error.h"
#include "numerics/random/draw.h"
#include "ops/recording/record.h"

namespace striate::random {
namespace {

/// For the methods that take a dtype and `out`.
Array fill(Generator& generator, std::string_view name, const FloatOptions& options,
           const Sampler& sampler, const Parameter* shape = nullptr) {
  const DType dtype = options.dtype;
  if (dtype != DType::Float64 && dtype != DType::Float32)
    fail<TypeError>("{}: dtype must be float32 or float64, not {}", name, striate::name(dtype));
  const std::optional<Array>& out = options.out;
  if (out) {
    ops::require_writeable(name, *out);
    if (!out->flags().c_contiguous && !out->flags().f_contiguous)
      fail<ValueError>("{}: out must be contiguous", name);
    if (out->dtype() != dtype) {
      fail<TypeError>("{}: out holds {}, but dtype is {}", name, striate::name(out->dtype()),
                      striate::name(dtype));
    }
    if (options.size && options.size != out->shape()) {
      fail<ValueError>("{}: out has shape {}, but size is {}", name, to_string(out->shape()),
                       to_string(*options.size));
    }
  }
  const Parameter none = 0;
  const Parameter target = out ? Parameter(*out) : none;
  Draw draw(generator, name, {out ? out->shape() : options.size, options.queue, options.depends},
            {shape != nullptr ? *shape : none}, {target});
  if (shape == nullptr) return draw.finish(draw.sample(draw.shape(), sampler, {}, dtype), out);
  draw.require(*shape, "shape", Domain::NonNegative);
  return draw.finish(draw.sample(draw.shape(), sampler, {draw.real(*shape, dtype)}, dtype), out);
}

/// `loc + scale * x`, for the sampler's x.
Array located(Draw& draw, const Sampler& sampler, const Parameter& loc, const Parameter& scale,
              std::string_view scale_name = "scale") {
  draw.require(scale, scale_name, Domain::NonNegative);
  return add(multiply(draw.sample(sampler), draw.real(scale)), draw.real(loc));
}

void require_finite_range(Draw& draw, const Parameter& low, const Parameter& high) {
  const auto overflows = [](const auto& a, const auto& b) {
    const auto range = 1.0 * b - a;
    return (range > DBL_MAX) | (range < -DBL_MAX) | (range != range);
  };
  draw.refuse<OverflowError>("high - low must be finite", overflows, low, high);
}

Array spanning(Draw& draw, const Parameter& low, const Parameter& high) {
  const Array start = draw.array(draw.real(low));
  return draw.finish(draw.sample(samplers::uniform) * subtract(draw.real(high), start) + start);
}

}  // namespace

Array Generator::random(const FloatOptions& options) {
  return fill(*this, "random", options, samplers::uniform);
}

Array Generator::standard_normal(const FloatOptions& options) {
  return fill(*this, "standard_normal", options, samplers::normal);
}

Array Generator::standard_exponential(const FloatOptions& options) {
  return fill(*this, "standard_exponential", options, samplers::exponential);
}

Array Generator::standard_gamma(const Parameter& shape, const FloatOptions& options) {
  return fill(*this, "standard_gamma", options, samplers::gamma, &shape);
}

Array Generator::standard_cauchy(const DrawOptions& options) {
  Draw draw(*this, "standard_cauchy", options);
  return draw.finish(draw.sample(samplers::cauchy));
}

Array Generator::uniform(const Parameter& low, const Parameter& high, const DrawOptions& options) {
  Draw draw(*this, "uniform", options, {low, high});
  require_finite_range(draw, low, high);
  const auto reversed = [](const auto& a, const auto& b) { return 1 / (1.0 * b - a) < 0; };
  draw.refuse("high - low must be at least 0", reversed, low, high);
  return spanning(draw, low, high);
}

Array Generator::between(const Parameter& start, const Parameter& stop,
                         const DrawOptions& options) {
  Draw draw(*this, "uniform", options, {start, stop});
  require_finite_range(draw, start, stop);
  return spanning(draw, start, stop);
}

Array Generator::normal(const Parameter& loc, const Parameter& scale, const DrawOptions& options) {
  Draw draw(*this, "normal", options, {loc, scale});
  return draw.finish(located(draw, samplers::normal, loc, scale));
}

Array Generator::lognormal(const Parameter& mean, const Parameter& sigma,
                           const DrawOptions& options) {
  Draw draw(*this, "lognormal", options, {mean, sigma});
  return draw.finish(exp(located(draw, samplers::normal, mean, sigma, "sigma")));
}

Array Generator::gumbel(const Parameter& loc, const Parameter& scale, const DrawOptions& options) {
  Draw draw(*this, "gumbel", options, {loc, scale});
  return draw.finish(located(draw, samplers::gumbel, loc, scale));
}

Array Generator::laplace(const Parameter& loc, const Parameter& scale, const DrawOptions& options) {
  Draw draw(*this, "laplace", options, {loc, scale});
  return draw.finish(located(draw, samplers::laplace, loc, scale));
}

Array Generator::logistic(const Parameter& loc, const Parameter& scale,
                          const DrawOptions& options) {
  Draw draw(*this, "logistic", options, {loc, scale});
  return draw.finish(located(draw, samplers::logistic, loc, scale));
}

Array Generator::exponential(const Parameter& scale, const DrawOptions& options) {
  Draw draw(*this, "exponential", options, {scale});
  draw.require(scale, "scale", Domain::NonNegative);
  return draw.finish(multiply(draw.sample(samplers::exponential), draw.real(scale)));
}

Array Generator::rayleigh(const Parameter& scale, const DrawOptions& options) {
  Draw draw(*this, "rayleigh", options, {scale});
  draw.require(scale, "scale", Domain::NonNegative);
  return draw.finish(multiply(sqrt(2 * draw.sample(samplers::exponential)), draw.real(scale)));
}

Array Generator::pareto(const Parameter& a, const DrawOptions& options) {
  Draw draw(*this, "pareto", options, {a});
  draw.require(a, "a", Domain::Positive);
  return draw.finish(expm1(divide(draw.sample(samplers::exponential), draw.real(a))));
}

Array Generator::power(const Parameter& a, const DrawOptions& options) {
  Draw draw(*this, "power", options, {a});
  draw.require(a, "a", Domain::Positive);
  return draw.finish(exp(divide(-draw.sample(samplers::exponential), draw.real(a))));
}

Array Generator::weibull(const Parameter& a, const DrawOptions& options) {
  Draw draw(*this, "weibull", options, {a});
  draw.require(a, "a", Domain::NonNegative);
  return draw.finish(draw.sample(samplers::weibull, {draw.real(a)}));
}

Array Generator::gamma(const Parameter& shape, const Parameter& scale, const DrawOptions& options) {
  Draw draw(*this, "gamma", options, {shape, scale});
  draw.require(shape, "shape", Domain::NonNegative);
  draw.require(scale, "scale", Domain::NonNegative);
  return draw.finish(multiply(draw.sample(samplers::gamma, {draw.real(shape)}), draw.real(scale)));
}

Array Generator::chisquare(const Parameter& df, const DrawOptions& options) {
  Draw draw(*this, "chisquare", options, {df});
  draw.require(df, "df", Domain::Positive);
  return draw.finish(2 * draw.sample(samplers::gamma, {input(draw.array(draw.real(df)) * 0.5)}));
}

Array Generator::beta(const Parameter& a, const Parameter& b, const DrawOptions& options) {
  Draw draw(*this, "beta", options, {a, b});
  draw.require(a, "a", Domain::Positive);
  draw.require(b, "b", Domain::Positive);
  return draw.finish(draw.sample(samplers::beta, {draw.real(a), draw.real(b)}));
}

Array Generator::f(const Parameter& dfnum, const Parameter& dfden, const DrawOptions& options) {
  Draw draw(*this, "f", options, {dfnum, dfden});
  draw.require(dfnum, "dfnum", Domain::Positive);
  draw.require(dfden, "dfden", Domain::Positive);
  return draw.finish(draw.sample(samplers::f, {draw.real(dfnum), draw.real(dfden)}));
}

Array Generator::noncentral_chisquare(const Parameter& df, const Parameter& nonc,
                                      const DrawOptions& options) {
  Draw draw(*this, "noncentral_chisquare", options, {df, nonc});
  draw.require(df, "df", Domain::Positive);
  draw.require(nonc, "nonc", Domain::NonNegative);
  return draw.finish(draw.sample(samplers::noncentral_chisquare, {draw.real(df), draw.real(nonc)}));
}

Array Generator::noncentral_f(const Parameter& dfnum, const Parameter& dfden, const Parameter& nonc,
                              const DrawOptions& options) {
  Draw draw(*this, "noncentral_f", options, {dfnum, dfden, nonc});
  draw.require(dfnum, "dfnum", Domain::Positive);
  draw.require(dfden, "dfden", Domain::Positive);
  draw.require(nonc, "nonc", Domain::NonNegative);
  return draw.finish(
      draw.sample(samplers::noncentral_f, {draw.real(dfnum), draw.real(dfden), draw.real(nonc)}));
}

Array Generator::standard_t(const Parameter& df, const DrawOptions& options) {
  Draw draw(*this, "standard_t", options, {df});
  draw.require(df, "df", Domain::Positive);
  return draw.finish(draw.sample(samplers::student, {draw.real(df)}));
}

Array Generator::triangular(const Parameter& left, const Parameter& mode, const Parameter& right,
                            const DrawOptions& options) {
  Draw draw(*this, "triangular", options, {left, mode, right});
  const auto disordered = [](const auto& a, const auto& b, const auto& c) {
    return (a > b) | (b > c) | (a == c);
  };
  draw.refuse("needs left <= mode <= right, and left < right", disordered, left, mode, right);
  return draw.finish(
      draw.sample(samplers::triangular, {draw.real(left), draw.real(mode), draw.real(right)}));
}

Array Generator::vonmises(const Parameter& mu, const Parameter& kappa, const DrawOptions& options) {
  Draw draw(*this, "vonmises", options, {mu, kappa});
  draw.require(kappa, "kappa", Domain::NonNegative);
  return draw.finish(draw.sample(samplers::vonmises, {draw.real(mu), draw.real(kappa)}));
}

Array Generator::wald(const Parameter& mean, const Parameter& scale, const DrawOptions& options) {
  Draw draw(*this, "wald", options, {mean, scale});
  draw.require(mean, "mean", Domain::Positive);
  draw.require(scale, "scale", Domain::Positive);
  return draw.finish(draw.sample(samplers::wald, {draw.real(mean), draw.real(scale)}));
}

}  // namespace striate::random
