// Bindings of `clip`, `round` and the reductions.

#include <array>
#include <functional>
#include <utility>

#include "bindings/array/operands.h"
#include "bindings/casters.h"
#include "striate/accumulate.h"
#include "striate/nans.h"
#include "striate/statistics.h"

namespace striate::python {
namespace {

nb::object clip_between(nb::handle x, nb::handle low, nb::handle high, std::optional<DType> dtype,
                        nb::handle out, nb::handle mask, Casting casting,
                        std::optional<Order> order) {
  const Output output(out);
  const Array array = to_array(x, first_device(std::array{low.ptr(), high.ptr(), out.ptr()}));
  std::optional<AnyOperand> lower;
  std::optional<AnyOperand> upper;
  const auto bound = [&](std::optional<AnyOperand>& held, nb::handle object) {
    return object.is_none() ? std::nullopt : std::optional(*held.emplace(object, array.device()));
  };
  ApplyOptions options{
      .out = output.array(), .dtype = dtype, .casting = casting, .order = order.value_or(Order::K)};
  if (!mask.is(Py_True)) options.where = to_mask(mask, array.device());
  return output.finish(clip(array, bound(lower, low), bound(upper, high), options));
}

nb::object round_to(nb::handle x, nb::handle places, nb::handle out) {
  const std::int64_t decimals = to_integer<OverflowError>(places, "round: decimals");
  if (!std::in_range<int>(decimals)) {
    fail<OverflowError>("round: decimals {} is out of bounds", decimals);
  }
  const Output output(out);
  const Array array = to_array(x, first_device(std::array{out.ptr()}));
  return output.finish(round(array, static_cast<int>(decimals), {.out = output.array()}));
}

/// Calls `reduce(x, options)` with the arguments that every reduction takes.
template <class Reduce>
nb::object reduced(const Reduce& reduce, nb::handle x, const std::optional<Dims>& axis,
                   bool keepdims, nb::handle out, std::optional<DType> dtype, nb::handle mask,
                   nb::handle initial, double ddof, nb::handle mean) {
  const Output output(out);
  const Array array = to_array(x, first_device(std::array{out.ptr(), mask.ptr(), mean.ptr()}));
  ReduceOptions options{
      .axis = axis, .keepdims = keepdims, .dtype = dtype, .ddof = ddof, .out = output.array()};
  if (!mask.is(Py_True)) options.where = to_mask(mask, array.device());
  if (!initial.is_none()) options.initial = to_scalar(initial);
  if (!mean.is_none()) options.mean = to_array(mean, array.device());
  return output.finish(reduce(array, options));
}

using Reduction = Array (*)(const Array&, const ReduceOptions&);

void bind_reduction(nb::module_& module, const char* name, Reduction reduce) {
  module.def(name,
             [reduce](nb::handle x, const std::optional<Dims>& axis, bool keepdims, nb::handle out,
                      std::optional<DType> dtype, nb::handle mask, nb::handle initial) {
               return reduced(reduce, x, axis, keepdims, out, dtype, mask, initial, 0, Py_None);
             });
}

void bind_spread(nb::module_& module, const char* name, Reduction reduce) {
  module.def(name,
             [reduce](nb::handle x, const std::optional<Dims>& axis, bool keepdims, nb::handle out,
                      std::optional<DType> dtype, nb::handle mask, double ddof, nb::handle mean) {
               return reduced(reduce, x, axis, keepdims, out, dtype, mask, Py_None, ddof, mean);
             });
}

nb::object reduce_with(nb::handle ufunc, nb::handle x, const std::optional<Dims>& axis,
                       bool keepdims, nb::handle out, std::optional<DType> dtype, nb::handle mask,
                       nb::handle initial) {
  return reduced(std::bind_front(striate::reduce, op_of(ufunc)), x, axis, keepdims, out, dtype,
                 mask, initial, 0, Py_None);
}

nb::object reduce_without_identity(nb::handle ufunc, nb::handle x, const std::optional<Dims>& axis,
                                   bool keepdims, nb::handle out, std::optional<DType> dtype,
                                   nb::handle mask) {
  return reduced(std::bind_front(reduce_from_first, op_of(ufunc)), x, axis, keepdims, out, dtype,
                 mask, Py_None, 0, Py_None);
}

}  // namespace

void bind_functions(nb::module_& module) {
  module.def("clip", clip_between);
  module.def("round", round_to);
  module.def("reduce", reduce_with);
  module.def("reduce_from_first", reduce_without_identity);

  bind_reduction(module, "sum", sum);
  bind_reduction(module, "prod", prod);
  bind_reduction(module, "min", min);
  bind_reduction(module, "max", max);
  bind_reduction(module, "ptp", ptp);
  bind_reduction(module, "argmin", argmin);
  bind_reduction(module, "argmax", argmax);
  bind_reduction(module, "any", any);
  bind_reduction(module, "all",
                 [](const Array& x, const ReduceOptions& options) { return all(x, options); });
  bind_reduction(module, "mean", mean);
  bind_reduction(module, "logsumexp", logsumexp);
  bind_reduction(module, "nanmin", nanmin);
  bind_reduction(module, "nanmax", nanmax);
  bind_reduction(module, "nanargmin", nanargmin);
  bind_reduction(module, "nanargmax", nanargmax);
  bind_reduction(module, "nanmean", nanmean);
  bind_spread(module, "nanvar", nanvar);
  bind_spread(module, "nanstd", nanstd);
  bind_spread(module, "var", var);
  bind_spread(module, "std", stddev);
}

}  // namespace striate::python
