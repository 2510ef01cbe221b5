// Taking each element from one of several arrays.

#include "core/error.h"
#include "ops/formulas.h"
#include "ops/indexing/indexing.h"
#include "ops/recording/record.h"
#include "striate/accumulate.h"
#include "striate/elementwise.h"
#include "striate/joining.h"
#include "striate/views.h"

namespace striate {
namespace {

Array choice_numbers(const Array& which, std::int64_t count) {
  if (count == 0) fail<ValueError>("choose: there are no choices");
  return ops::checked(which, 0, count,
                      fmt::format("choose: {{}} names none of the {} choices", count));
}

DType common_dtype(std::span<const Array> arrays, DType other) {
  std::vector<Operand> operands(arrays.begin(), arrays.end());
  operands.emplace_back(Scalar(false).with_dtype(other));
  return result_type(operands);
}

}  // namespace

Array choose(const Array& which, std::span<const Array> choices, const QueueOptions& options) {
  return ordered(options, [&] {
    if (!choices.empty() &&
        std::ranges::all_of(choices, [](const Array& x) { return x.ndim() == 0; }))
      return choose(which, stack(choices));
    // A chain of `where` fuses, whereas a table would hold every choice at the size of the result.
    const Array number = choice_numbers(which, std::ssize(choices));
    const CreateOptions common{.dtype = common_dtype(choices, DType::Bool)};
    Array result = asarray(choices[0], common);
    for (std::size_t i = 0; i < choices.size(); ++i)
      result = where(number == i, asarray(choices[i], common), result);
    return result;
  });
}

Array choose(const Array& which, const Array& choices, const QueueOptions& options) {
  return ordered(options, [&] {
    if (choices.ndim() == 0) fail<TypeError>("choose: the choices need an axis");
    ops::require_same_device("choose", which, choices);
    const Array number = choice_numbers(which, choices.shape()[0]);
    const int ndim = std::max(which.ndim() + 1, choices.ndim());
    Dims added = iota(ndim - choices.ndim());
    for (std::int64_t& axis : added) ++axis;
    return ops::take_trusted(expand_dims(choices, added),
                             expand_dims(number, iota(ndim - which.ndim())), 0)(0);
  });
}

Array select(std::span<const Array> conditions, std::span<const Array> choices,
             const Array& otherwise, const QueueOptions& options) {
  return ordered(options, [&] {
    if (conditions.size() != choices.size() || conditions.empty()) {
      fail<ValueError>("select: got {} conditions and {} choices; it needs pairs",
                       conditions.size(), choices.size());
    }
    const CreateOptions common{.dtype = common_dtype(choices, otherwise.dtype())};
    Array result = asarray(otherwise, common);
    for (std::size_t i = conditions.size(); i-- > 0;) {
      if (conditions[i].dtype() != DType::Bool)
        fail<TypeError>("select: a condition must hold bool, not {}", name(conditions[i].dtype()));
      result = where(conditions[i], asarray(choices[i], common), result);
    }
    return result;
  });
}

void place(const Array& x, const Array& mask, const Array& values, const QueueOptions& options) {
  ordered(options, [&] {
    const Array chosen = ops::mask_for("place", mask, x.shape());
    if (values.size() == 0) {
      if (ops::holds(any(chosen))) fail<ValueError>("place: there are no values to store");
      return x;
    }
    ops::require_same_device("place", chosen, values);
    const Array ranks = (cumulative_sum(ravel(chosen)) - 1) % values.size();
    const Array table = asarray(ravel(values), {.dtype = x.dtype()});
    return where(chosen, reshape(ops::take_trusted(table, ranks, 0), x.shape()), x, {.out = x});
  });
}

}  // namespace striate
