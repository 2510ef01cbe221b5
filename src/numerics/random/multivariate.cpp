// The methods that give vectors.

#include "core/error.h"
#include "core/layout.h"
#include "numerics/random/draw.h"
#include "striate/joining.h"
#include "striate/linalg.h"
#include "striate/products.h"
#include "striate/reduction.h"
#include "striate/views.h"

namespace striate::random {
namespace {

Shape with_axis(Shape shape, std::int64_t length) {
  shape.push_back(length);
  return shape;
}

void require_vector(std::string_view method, std::string_view name, const Parameter& x) {
  if (x.shape().size() != 1)
    fail<ValueError>("{}: {} must have one axis, not shape {}", method, name, to_string(x.shape()));
}

/// Draws how many of `counts` go to the first of two categories with these weights.
using Split = Array (*)(Draw&, const Array& counts, const Array& first, const Array& second);

/// Deals a total, which has the draw's shape and an axis of 1, to the categories along the last
/// axis of the weights. Categories are merged in pairs and then split again, so the number of steps
/// is logarithmic in theirs.
Array deal(Draw& draw, const Array& total, const Array& weights, Split split) {
  const std::int64_t kinds = weights.shape().back();
  if (kinds == 1) return copy(total, Order::C);
  const std::int64_t pairs = kinds / 2;
  const auto part = [](const Array& x, std::int64_t start, std::int64_t stop) {
    return x(ellipsis, slice(start, stop));
  };
  // Category i goes with category i + kinds - pairs. An odd one in the middle stays alone.
  const Array first = part(weights, 0, pairs);
  const Array second = part(weights, kinds - pairs, kinds);
  const Array merged =
      concat(std::array{first + second, part(weights, pairs, kinds - pairs)}, {.axis = -1});
  const Array counts = deal(draw, total, merged, split);
  const Array shared = part(counts, 0, pairs);
  const Array taken = split(draw, shared, first, second);
  return concat(std::array{taken, part(counts, pairs, kinds - pairs), shared - taken},
                {.axis = -1});
}

Array split_binomially(Draw& draw, const Array& counts, const Array& first, const Array& second) {
  return draw.sample(counts.shape(), samplers::binomial,
                     {input(counts), input(first / (first + second))});
}

Array split_from_urn(Draw& draw, const Array& counts, const Array& first, const Array& second) {
  return draw.sample(counts.shape(), samplers::hypergeometric,
                     {input(first), input(second), input(counts)});
}

/// A matrix whose product with its own transpose is the covariance.
Array factor_of(const Array& cov, const MultivariateNormalOptions& options) {
  if (options.method == Factorization::Cholesky) return linalg::cholesky(cov);
  const auto require = [&](const Array& holds) {
    if (all(holds).item<bool>()) return;
    const std::string message =
        "multivariate_normal: the covariance is not symmetric and positive semidefinite";
    if (!options.warn) throw ValueError(message);
    options.warn(message);
  };
  const double tolerance = options.tolerance;
  if (options.method == Factorization::Eigh) {
    const linalg::Eigen eigen = linalg::eigh(cov);
    if (options.check) require(~(eigen.values < -tolerance));
    return eigen.vectors * sqrt(abs(eigen.values));
  }
  const linalg::Svd svd = linalg::svd(cov);
  if (options.check) {
    const Array rebuilt = matmul(transpose(svd.vh) * svd.s, svd.vh);
    require(abs(rebuilt - cov) <= tolerance + tolerance * abs(cov));
  }
  return svd.u * sqrt(svd.s);
}

}  // namespace

Array Generator::multivariate_normal(const Parameter& mean, const Parameter& cov,
                                     const MultivariateNormalOptions& options) {
  constexpr std::string_view name = "multivariate_normal";
  require_vector(name, "mean", mean);
  const std::int64_t length = mean.shape()[0];
  if (cov.shape() != Shape{length, length}) {
    fail<ValueError>("{0}: cov must have shape ({1}, {1}), as mean has {1} elements, not {2}", name,
                     length, to_string(cov.shape()));
  }
  Draw draw(*this, name, {options.size, options.queue, options.depends}, {}, {mean, cov});
  const Array factor = factor_of(draw.array(draw.real(cov)), options);
  const Array normals = draw.sample({element_count(draw.shape()), length}, samplers::normal);
  const Array vectors = add(matmul(normals, transpose(factor)), draw.real(mean));
  return draw.finish(reshape(vectors, with_axis(draw.shape(), length)));
}

Array Generator::dirichlet(const Parameter& alpha, const DrawOptions& options) {
  require_vector("dirichlet", "alpha", alpha);
  Draw draw(*this, "dirichlet", options, {}, {alpha});
  const auto negative = [](const auto& x) { return x < 0; };
  draw.refuse("alpha must be at least 0", negative, alpha);
  const Shape shape = with_axis(draw.shape(), alpha.shape()[0]);
  if (element_count(shape) == 0) return draw.finish(empty(shape, {.device = draw.device()}));

  // Gamma variates over their sum, by way of logarithms that are scaled so as not to overflow.
  const Array shapes = draw.array(draw.real(alpha));
  const Array scale = minimum(max(shapes), 1);
  const Array logs = draw.sample(shape, samplers::log_gamma, {input(shapes), input(scale)});
  const Array parts = exp((logs - max(logs, {.axis = -1, .keepdims = true})) / scale);
  return draw.finish(where(shapes == 0, 0, parts / sum(parts, {.axis = -1, .keepdims = true})));
}

Array Generator::multinomial(const Parameter& n, const Parameter& pvals,
                             const DrawOptions& options) {
  if (pvals.shape().empty() || pvals.shape().back() == 0) {
    fail<ValueError>("multinomial: pvals needs a last axis with elements, but has shape {}",
                     to_string(pvals.shape()));
  }
  const CallScope call(options.queue, options.depends);
  const Parameter leading = row_sums(pvals, 1);
  Draw draw(*this, "multinomial", options, {n, leading}, {pvals});
  draw.require_trials(n, "n");
  draw.require(pvals, "pvals", Domain::Probability);
  const auto above_one = [](const auto& total) { return total > 1 + 1e-12; };
  draw.refuse("the sum of all but the last of pvals must be at most 1", above_one, leading);

  // As in NumPy, the last category has whatever probability is left.
  const Array rest = expand_dims(maximum(1 - draw.array(draw.real(leading)), 0), {-1});
  const Array given = draw.array(draw.real(pvals))(ellipsis, slice(0, -1));
  const Array total = expand_dims(broadcast_to(draw.array(draw.whole(n)), draw.shape()), {-1});
  return draw.finish(
      deal(draw, total, concat(std::array{given, rest}, {.axis = -1}), split_binomially));
}

Array Generator::multivariate_hypergeometric(const Parameter& colors, std::int64_t nsample,
                                             const DrawOptions& options) {
  constexpr std::string_view name = "multivariate_hypergeometric";
  require_vector(name, "colors", colors);
  if (is_float(colors.dtype()) && colors.shape()[0] > 0)
    fail<ValueError>("{}: colors must hold integers, not {}", name, striate::name(colors.dtype()));
  if (nsample < 0) fail<ValueError>("{}: nsample must be at least 0", name);
  Draw draw(*this, name, options, {}, {colors});
  const Parameter population = row_sums(colors);
  const auto outside = [](const auto& x) { return (x < 0) | (x >= 1'000'000'000); };
  const auto too_few = [=](const auto& x) { return x < nsample; };
  draw.refuse("colors must be at least 0, and below 1000000000", outside, colors);
  draw.refuse("the sum of colors must be below 1000000000", outside, population);
  draw.refuse("nsample must be at most the sum of colors", too_few, population);

  const CreateOptions counts{DType::Int64, draw.device()};
  if (colors.shape()[0] == 0) return draw.finish(empty(with_axis(draw.shape(), 0), counts));
  return draw.finish(deal(draw, full(with_axis(draw.shape(), 1), nsample, counts),
                          draw.array(draw.whole(colors)), split_from_urn));
}

}  // namespace striate::random
