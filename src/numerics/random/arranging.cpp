// Permutations and choices. A random order is that of random 64-bit keys, which every device sorts
// alike.

#include <cfloat>
#include <cmath>

#include "core/error.h"
#include "numerics/random/draw.h"
#include "ops/indexing/indexing.h"
#include "ops/recording/record.h"
#include "striate/accumulate.h"
#include "striate/sorting.h"
#include "striate/views.h"

namespace striate::random {
namespace {

Array random_order(Draw& draw, const Shape& shape, int axis = 0) {
  return argsort(draw.sample(shape, samplers::bits), {.axis = axis});
}

Array integers_below(Draw& draw, const Shape& shape, const Input& bound) {
  return astype(draw.sample(shape, samplers::integer, {word(0), bound, word(0)}), DType::Int64);
}

/// The first `count` different values among `tries` independent ones. With a population of at least
/// four times the tries, the chance of finding too few is below 1e-80.
Array first_distinct(Draw& draw, std::int64_t population, std::int64_t count, std::int64_t tries) {
  const Array values = integers_below(draw, {tries}, word(population));
  const Array order = argsort(values);
  const Array sorted = ops::take_trusted(values, order, 0);
  // The sort is stable, so the first of equal values is the earliest. The others go to the back.
  order(slice(1, {})) += tries * (sorted(slice(1, {})) == sorted(slice(0, -1)));
  return ops::take_trusted(values, sort(order)(slice(0, count)) % tries, 0);
}

Array without_replacement(Draw& draw, std::int64_t population, std::int64_t count) {
  const std::int64_t tries = 2 * count + 64;
  if (population / 4 >= tries) return first_distinct(draw, population, count, tries);
  return copy(random_order(draw, {population})(slice(0, count)));
}

void require_probabilities(Draw& draw, const Parameter& p, std::int64_t population) {
  if (p.shape() != Shape{population}) {
    fail<ValueError>("choice: p must have one axis of {} elements, not shape {}", population,
                     to_string(p.shape()));
  }
  const double epsilon = p.dtype() == DType::Float16   ? 0x1p-10
                         : p.dtype() == DType::Float32 ? FLT_EPSILON
                                                       : DBL_EPSILON;
  const auto negative = [](const auto& x) { return (x < 0) | (x != x); };
  const auto far_from_one = [tolerance = std::sqrt(epsilon)](const auto& total) {
    return (total > 1 + tolerance) | (total < 1 - tolerance);
  };
  draw.refuse("probabilities must be at least 0, and not NaN", negative, p);
  draw.refuse("probabilities must sum to 1", far_from_one, row_sums(p));
}

Parameter count_positive(const Parameter& p) {
  if (p.array()) return sum(*p.array() > 0);
  return std::ranges::count_if(p.values(), [](long double x) { return x > 0; });
}

Array weighted(Draw& draw, const Parameter& p, std::int64_t count, bool replace) {
  const Array chances = draw.array(draw.real(p));
  if (replace) {
    // Sums of integers are exact, so every device finds the same edges, and a zero has no width.
    const Array edges = cumulative_sum(astype(chances * 0x1p62, DType::Int64));
    const Array spots = integers_below(draw, {count}, {DType::UInt64, edges(-1)});
    return searchsorted(edges(slice(0, -1)), spots, Side::Right);
  }
  const auto too_few = [=](const auto& possible) { return possible < count; };
  draw.refuse("fewer probabilities are above 0 than the size asks for", too_few, count_positive(p));
  // The order of the Gumbel-perturbed logarithms is that of drawing the items one by one.
  const Array keys = -(draw.sample(p.shape(), samplers::gumbel) + log(chances));
  return copy(argsort(keys)(slice(0, count)));
}

Array choose(Draw& draw, std::int64_t population, const ChoiceOptions& options) {
  const std::int64_t count = element_count(draw.shape());
  if (population <= 0 && count > 0)
    fail<ValueError>("choice: there is nothing to choose from, in a population of {}", population);
  if (options.p) require_probabilities(draw, *options.p, population);
  if (count == 0) return empty(draw.shape(), {DType::Int64, draw.device()});
  if (!options.replace && count > population) {
    fail<ValueError>("choice: cannot take {} items from {} without replacement", count, population);
  }
  const Array flat = options.p         ? weighted(draw, *options.p, count, options.replace)
                     : options.replace ? integers_below(draw, {count}, word(population))
                                       : without_replacement(draw, population, count);
  return reshape(flat, draw.shape());
}

/// The slices at a list of positions that are in range.
Array slices_at(const Array& x, const Array& positions, int axis) {
  return ops::take_trusted(x, reshape(positions, ops::along(axis, positions.size(), x.ndim())),
                           axis);
}

Array reordered(Draw& draw, std::string_view name, const Array& x, std::int64_t axis) {
  const int along = normalize_axis(name, axis, x.ndim());
  return slices_at(x, random_order(draw, {x.shape()[along]}), along);
}

/// Lets an array of items choose the call's device. The items may be complex, which a parameter may
/// not, so this takes their real part.
Parameter place_of(const Array& x) { return real(x); }

}  // namespace

Array Generator::choice(std::int64_t population, const ChoiceOptions& options) {
  const Parameter none = 0;
  Draw draw(*this, "choice", {options.size, options.queue, options.depends}, {},
            {options.p ? *options.p : none});
  return draw.finish(choose(draw, population, options));
}

Array Generator::choice(const Array& items, const ChoiceOptions& options) {
  const Parameter place = place_of(items);
  Draw draw(*this, "choice", {options.size, options.queue, options.depends}, {},
            {place, options.p ? *options.p : place});
  const int axis = normalize_axis("choice", options.axis, items.ndim());
  Shape shape(std::span(items.shape().begin(), axis));
  for (const std::int64_t extent : draw.shape()) shape.push_back(extent);
  for (int i = axis + 1; i < items.ndim(); ++i) shape.push_back(items.shape()[i]);
  const Array chosen = choose(draw, items.shape()[axis], options);
  return draw.finish(reshape(slices_at(items, chosen, axis), shape));
}

Array Generator::permutation(std::int64_t count, const QueueOptions& options) {
  Draw draw(*this, "permutation", {{}, options.queue, options.depends});
  return draw.finish(random_order(draw, {std::max<std::int64_t>(count, 0)}));
}

Array Generator::permutation(const Array& x, std::int64_t axis, const QueueOptions& options) {
  const Parameter place = place_of(x);
  Draw draw(*this, "permutation", {{}, options.queue, options.depends}, {}, {place});
  return draw.finish(reordered(draw, "permutation", x, axis));
}

void Generator::shuffle(const Array& x, std::int64_t axis, const QueueOptions& options) {
  if (x.ndim() == 0) fail<TypeError>("shuffle: the array has no axes");
  ops::require_writeable("shuffle", x);
  const Parameter place = place_of(x);
  Draw draw(*this, "shuffle", {{}, options.queue, options.depends}, {}, {place});
  draw.finish(reordered(draw, "shuffle", x, axis), x);
}

Array Generator::permuted(const Array& x, const PermutedOptions& options) {
  const Parameter place = place_of(x);
  Draw draw(*this, "permuted", {{}, options.queue, options.depends}, {}, {place});
  if (options.out) ops::require_cast("permuted", x.dtype(), options.out->dtype(), Casting::Safe);
  const Array lines = options.axis ? x : ravel(x);
  const int axis = normalize_axis("permuted", options.axis.value_or(0), lines.ndim());
  const Array result = ops::take_trusted(lines, random_order(draw, lines.shape(), axis), axis);
  return draw.finish(reshape(result, x.shape()), options.out);
}

}  // namespace striate::random
