// Einstein's summation convention, as products of pairs.

#include <set>

#include "core/error.h"
#include "ops/products/subscripts.h"
#include "ops/recording/record.h"
#include "striate/matrices.h"
#include "striate/products.h"
#include "striate/reduction.h"
#include "striate/views.h"

namespace striate {
namespace {

/// An array, with a label for each axis.
struct Term {
  Array array;
  Dims labels;
};

using Labels = std::multiset<std::int64_t>;

int position_of(const Dims& labels, std::int64_t label) {
  return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
}

bool has(const Dims& labels, std::int64_t label) {
  return position_of(labels, label) < labels.size();
}

/// A view in which no label repeats.
Term diagonals(const Term& term) {
  const auto& [x, labels] = term;
  for (int second = 0; second < labels.size(); ++second) {
    const int first = position_of(labels, labels[second]);
    if (first == second) continue;
    if (x.shape()[first] != x.shape()[second]) {
      fail<ValueError>("einsum: axes {} and {} of {} share a subscript but not a length", first,
                       second, to_string(x.shape()));
    }
    Dims rest;
    for (int axis = 0; axis < labels.size(); ++axis) {
      if (axis != first && axis != second) rest.push_back(labels[axis]);
    }
    rest.push_back(labels[first]);
    return diagonals({diagonal(x, 0, first, second), rest});
  }
  return term;
}

/// The positions of the labels that are not needed, and the other labels.
std::pair<Dims, Dims> separate(const Dims& labels, const Labels& needed) {
  Dims axes;
  Dims kept;
  for (int axis = 0; axis < labels.size(); ++axis)
    needed.contains(labels[axis]) ? kept.push_back(labels[axis]) : axes.push_back(axis);
  return {axes, kept};
}

/// Sums over the labels that are neither needed nor shared with a partner.
Term summed(const Term& term, Labels needed, const Dims& partner = {}) {
  needed.insert(partner.begin(), partner.end());
  const auto [axes, kept] = separate(term.labels, needed);
  if (axes.empty()) return term;
  return {sum(term.array, {.axis = axes, .dtype = term.array.dtype()}), kept};
}

/// A view with these labels, where one that the term lacks has length 1.
Array arranged(const Term& term, const Dims& labels) {
  Dims order;
  Dims added;
  for (int axis = 0; axis < labels.size(); ++axis)
    has(term.labels, labels[axis]) ? order.push_back(position_of(term.labels, labels[axis]))
                                   : added.push_back(axis);
  return expand_dims(permute_dims(term.array, order), added);
}

Term product(const Term& left, const Term& right, const Labels& needed) {
  const Term first = summed(left, needed, right.labels);
  const Term second = summed(right, needed, left.labels);
  Dims labels = first.labels;
  for (const std::int64_t label : second.labels) {
    if (!has(labels, label)) labels.push_back(label);
  }
  const auto [axes, kept] = separate(labels, needed);
  return {sum_of_products(arranged(first, labels), arranged(second, labels), axes), kept};
}

/// Replaces the terms at some positions by their product, which comes last.
void contract(std::vector<Term>& terms, const Dims& step, const Dims& output) {
  std::vector<Term> chosen;
  std::vector<Term> rest;
  for (int i = 0; i < std::ssize(terms); ++i) (has(step, i) ? chosen : rest).push_back(terms[i]);
  if (chosen.empty() || std::ssize(chosen) != step.size())
    fail<ValueError>("einsum: the step {} does not choose among {} operands", to_string(step),
                     terms.size());

  Term total = chosen[0];
  for (std::size_t next = 1; next < chosen.size(); ++next) {
    Labels needed(output.begin(), output.end());
    for (const auto others : {std::span(rest), std::span(chosen).subspan(next + 1)}) {
      for (const Term& other : others) needed.insert(other.labels.begin(), other.labels.end());
    }
    total = product(total, chosen[next], needed);
  }
  rest.push_back(std::move(total));
  terms = std::move(rest);
}

}  // namespace

Array einsum(std::string_view subscripts, std::span<const Array> operands,
             const EinsumOptions& options) {
  return ordered(options, [&] {
    const auto [inputs, output] = ops::parse_subscripts(subscripts, operands);
    const DType dtype =
        options.dtype.value_or(result_type(std::vector<Operand>(operands.begin(), operands.end())));
    // A partial result could overflow float16, or lose digits. NumPy keeps those in float32.
    const bool widens = dtype == DType::Float16 && operands.size() > 1;
    const bool searches = options.path.empty() && operands.size() > 2;
    const std::vector<Dims> path = searches ? einsum_path(subscripts, operands) : options.path;
    std::vector<Term> terms;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      Term& term =
          terms.emplace_back(diagonals({asarray(operands[i], {.dtype = dtype}), inputs[i]}));
      if (widens) term.array = astype(term.array, DType::Float32);
    }
    for (const Dims& step : path) contract(terms, step, output);
    contract(terms, iota(static_cast<int>(terms.size())), output);
    const Term total = summed(terms[0], Labels(output.begin(), output.end()));
    return arranged({asarray(total.array, {.dtype = dtype}), total.labels}, output);
  });
}

}  // namespace striate
