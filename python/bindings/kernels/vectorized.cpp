// Applying traced functions to arrays. A `request` is all that a trace depends on: see
// `striate._language.parameters`.

#include "bindings/kernels/vectorized.h"

#include <deque>
#include <functional>

#include "bindings/array/dtypes.h"
#include "bindings/array/operands.h"
#include "bindings/casters.h"
#include "bindings/kernels/specialiser.h"
#include "core/error.h"
#include "core/promotion.h"
#include "ops/indexing/indexing.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"

namespace striate::python {
namespace {

std::shared_ptr<const Specialiser::Entry> entry_for(Specialiser& self, nb::handle request) {
  return self.function({{Token::Kind::Static, nb::borrow(request)}});
}

/// Converts a function's arguments to operands. Numbers stay as they are, and other data becomes
/// arrays, on the device of the first array among the arguments or else of `out`.
nb::list as_operands(const nb::tuple& objects, nb::handle out) {
  const std::optional<Array> output = Output(out).array();
  std::optional<Device> device = first_device(items_of(objects));
  if (!device && output) device = output->device();
  nb::list operands;
  for (const nb::handle object : objects) {
    const AnyOperand operand(object, device);
    const Array* array = (*operand).array();
    operands.append(array != nullptr ? wrap(Array(*array)) : nb::borrow(object));
  }
  return operands;
}

/// What a trace says of the results. The function is traced with one operand, and nothing runs.
nb::object function_results(Specialiser& self, nb::handle request) {
  const auto entry = entry_for(self, request);
  if (!entry->results) {
    const Array nothing = empty({0}, {.dtype = DType::Int32, .device = Device("cpu")});
    std::get<TracedFunction>(entry->traced).apply(std::array{Operand(nothing)});
  }
  return entry->results;
}

/// Casts int64 values to `dtype`, with a check that they fit. The least int64 stands for NaN.
Array checked_cast(const std::string& operation, const Array& values, DType dtype) {
  const int bits = std::min(8 * itemsize(dtype) - (is_signed(dtype) ? 1 : 0), 63);
  const std::int64_t high = bits == 63 ? INT64_MAX : std::int64_t{1} << bits;
  const auto make_error = [=](std::int64_t value) {
    if (value == INT64_MIN) {
      return std::make_exception_ptr(ValueError(
          fmt::format("{}: the result NaN cannot be converted to {}; give otypes a float",
                      operation, name(dtype))));
    }
    return std::make_exception_ptr(OverflowError(fmt::format(
        "{}: {} is out of bounds for {}; give otypes a wider dtype, or mask it with &", operation,
        value == INT64_MAX ? "a result" : fmt::format("the result {}", value), name(dtype))));
  };
  return astype(ops::checked(values, is_signed(dtype) ? -high : 0, high, make_error), dtype);
}

/// The error for a function's status, which is a `Fault` of `striate._language.values`.
std::exception_ptr fault(const std::string& operation, std::int64_t status) {
  const auto error = [&]<class Kind>(std::type_identity<Kind>, const char* text) {
    return std::make_exception_ptr(Kind(fmt::format("{}: {}", operation, text)));
  };
  constexpr std::type_identity<ValueError> kValue;
  constexpr std::type_identity<OverflowError> kOverflow;
  switch (status) {
    case 1:
      return error(std::type_identity<ZeroDivisionError>(),
                   "division by zero; test for it, or use NumPy's functions, which do not raise");
    case 2:
      return error(kValue, "math domain error; test for it, or use NumPy's function to get NaN");
    case 3:
      return error(kOverflow, "math range error; test for it, or use NumPy's function to get inf");
    case 4: return error(kValue, "cannot convert NaN to an integer; test for it with math.isnan");
    case 5: return error(kValue, "negative shift count; shift the other way");
    case 6:
      return error(std::type_identity<TypeError>(),
                   "a negative number to a fractional power is complex; write complex(x) ** y");
    case 7: return error(kValue, "the step of a range must not be zero");
    default:
      return error(kOverflow,
                   "an integer does not fit 64 bits, or the dtype that it is converted to; use "
                   "floats, or to wrap, mask it with & or annotate the parameters with a dtype");
  }
}

/// Turns the arrays that a function has computed into its checked results, in place. `dtypes` has,
/// for each result, None or the dtype that must hold it. One more array after the results is the
/// function's status.
void check_results(const std::string& operation, std::vector<Array>& computed, nb::handle dtypes) {
  const auto each = items_of(dtypes);
  if (computed.size() > each.size()) {
    const Array status = ops::checked(computed.back(), 0, 1, std::bind_front(fault, operation));
    computed.pop_back();
    // An array takes on the errors of those that it is computed from.
    for (Array& result : computed) result = where(status, result, result);
  }
  for (std::size_t i = 0; i < each.size(); ++i) {
    if (each[i] != Py_None) computed[i] = checked_cast(operation, computed[i], to_dtype(each[i]));
  }
}

/// Returns the results to Python, as one object or a tuple. `outs` is None, or has None or an array
/// for each result.
nb::object deliver(const std::string& operation, std::vector<Array> results, nb::handle outs) {
  const auto finish = [&](std::size_t i) {
    if (outs.is_none()) return wrap_result(std::move(results[i]));
    const Output output(items_of(outs)[i]);
    if (output.array()) ops::place_result(operation, results[i], {}, {.out = output.array()});
    return output.finish(std::move(results[i]));
  };
  if (results.size() == 1) return finish(0);
  nb::list finished;
  for (std::size_t i = 0; i < results.size(); ++i) finished.append(finish(i));
  return nb::tuple(finished);
}

nb::object finish_results(const std::string& operation, const nb::tuple& objects,
                          const nb::tuple& dtypes, nb::handle outs) {
  std::vector<Array> computed;
  for (const nb::handle object : objects) computed.push_back(array_of(object));
  check_results(operation, computed, dtypes);
  return deliver(operation, std::move(computed), outs);
}

/// The fields of a `Plan` of `striate._vectorize`.
enum PlanField : std::uint8_t { kRequest, kResults, kRequests, kChecked, kOtypes };

nb::object run_plan(Specialiser& fused, nb::handle plan, std::span<const Operand> operands,
                    nb::handle outs) {
  const auto fields = items_of(plan);
  std::vector<Array> computed;
  for (PyObject* request : items_of(fields[kRequests]))
    computed.push_back(std::get<TracedFunction>(entry_for(fused, request)->traced).apply(operands));
  check_results(fused.name(), computed, fields[kChecked]);
  return deliver(fused.name(), std::move(computed), outs);
}

nb::object apply_function(Specialiser& fused, const nb::tuple& plan, const nb::list& objects,
                          const Device& device, nb::handle outs) {
  std::deque<AnyOperand> converted;
  std::vector<Operand> operands;
  for (const nb::handle object : objects)
    operands.push_back(*converted.emplace_back(object, device));
  const DeviceScope scope(device);
  return run_plan(fused, plan, operands, outs);
}

/// Reads arrays and numbers as operands, and gives a number that stands for their dtypes and the
/// device's floats. Gives nothing if there is anything else among the objects.
std::optional<std::uint64_t> read_plain(const nb::tuple& objects, std::vector<Operand>& operands) {
  const auto items = items_of(objects);
  if (items.size() > kMaxOperands) return {};
  const std::optional<Device> device = first_device(items);
  const bool wide = (device ? *device : default_device()).info().has("float64");
  std::uint64_t key = wide ? 2 : 1;
  operands.reserve(items.size());
  for (PyObject* object : items) {
    if (is_array(object)) {
      operands.emplace_back(array_of(object));
    } else {
      const std::optional<Scalar> number = as_scalar(object);
      if (!number) return {};
      DType dtype = number->dtype();
      if (is_integer(dtype) && !number->fits(dtype)) return {};
      if (number->weak() && is_inexact(dtype) && !wide)
        dtype = is_complex(dtype) ? DType::Complex64 : DType::Float32;
      operands.emplace_back(number->with_dtype(dtype));
    }
    key = key * 32 + static_cast<std::uint64_t>(operands.back().dtype());
  }
  return key;
}

/// Keeps a plan for later calls with operands like these, if they are plain.
void keep_plan(const nb::dict& plans, const nb::tuple& objects, const nb::tuple& plan) {
  std::vector<Operand> operands;
  if (const auto key = read_plain(objects, operands)) plans[nb::int_(*key)] = plan;
}

/// Runs the plan that `keep_plan` kept for such operands, and returns its results. Returns None if
/// there is no such plan, or it is out of date.
nb::object apply_again(Specialiser& describing, Specialiser& fused, const nb::dict& plans,
                       const nb::tuple& objects, nb::handle otypes) {
  std::vector<Operand> operands;
  const auto key = read_plain(objects, operands);
  const nb::object plan = key ? plans.get(nb::int_(*key), nb::none()) : nb::none();
  if (plan.is_none()) return nb::none();
  const auto fields = items_of(plan);
  const bool current =
      otypes.equal(nb::handle(fields[kOtypes])) &&
      entry_for(describing, fields[kRequest])->results.is(nb::handle(fields[kResults]));
  return current ? run_plan(fused, plan, operands, nb::none()) : nb::none();
}

nb::object reduce_with(Specialiser& self, nb::handle request, nb::handle x,
                       const std::optional<Dims>& axis, bool keepdims, nb::handle initial,
                       nb::handle out) {
  const Output output(out);
  const Array array = to_array(x, first_device(std::array{out.ptr()}));
  const ReduceOptions options = {.axis = axis,
                                 .keepdims = keepdims,
                                 .out = output.array(),
                                 .initial = unless_none<Scalar, to_scalar>(initial)};
  const auto entry = entry_for(self, request);
  return output.finish(std::get<TracedFunction>(entry->traced).reduce(array, options));
}

}  // namespace

void bind_vectorized(nb::module_& module) {
  module.def("as_operands", as_operands);
  module.def("function_results", function_results);
  module.def("apply_function", apply_function);
  module.def("keep_plan", keep_plan);
  module.def("apply_again", apply_again);
  module.def("finish_results", finish_results);
  module.def("reduce_with", reduce_with);
  module.attr("most_function_operands") = kMaxOperands;
}

}  // namespace striate::python
