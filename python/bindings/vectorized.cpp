// Applying traced functions to arrays. A `request` is all that a trace depends on: see
// `striate._language.parameters`.

#include "vectorized.h"

#include <deque>

#include "casters.h"
#include "core/error.h"
#include "core/promotion.h"
#include "operands.h"
#include "ops/indexing.h"
#include "ops/record.h"
#include "specialiser.h"

namespace striate::python {
namespace {

std::shared_ptr<const Specialiser::Entry> entry_for(Specialiser& self, nb::handle request) {
  return self.function({{Token::Kind::Static, nb::borrow(request)}});
}

/// Numbers stay as they are. Other data becomes arrays, on the device of those that are.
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

/// What a trace says of the results. It is traced with one operand, and nothing runs.
nb::object function_results(Specialiser& self, nb::handle request) {
  const auto entry = entry_for(self, request);
  if (!entry->results) {
    const Array nothing = empty({0}, {.dtype = DType::Int32, .device = Device("cpu")});
    std::get<TracedFunction>(entry->traced).apply(std::array{Operand(nothing)});
  }
  return entry->results;
}

nb::object apply_function(Specialiser& self, nb::handle request, const nb::list& objects,
                          std::optional<Device> device) {
  std::deque<AnyOperand> converted;
  std::vector<Operand> operands;
  for (const nb::handle object : objects)
    operands.push_back(*converted.emplace_back(object, device));
  const auto entry = entry_for(self, request);
  const DeviceScope scope(device.value_or(default_device()));
  return wrap(std::get<TracedFunction>(entry->traced).apply(operands));
}

/// Int64s in a dtype that must hold them. The least int64 stands for NaN.
Array checked_cast(const std::string& operation, const Array& values, DType dtype) {
  const int bits = std::min(8 * itemsize(dtype) - (is_signed(dtype) ? 1 : 0), 63);
  const std::int64_t high = bits == 63 ? INT64_MAX : std::int64_t{1} << bits;
  const auto complaint = [=](std::int64_t value) {
    if (value == INT64_MIN) {
      return std::make_exception_ptr(ValueError(
          fmt::format("{}: the result NaN cannot be converted to {}; give otypes a float",
                      operation, name(dtype))));
    }
    return std::make_exception_ptr(OverflowError(fmt::format(
        "{}: {} is out of bounds for {}; give otypes a wider dtype, or cast in the function",
        operation, value == INT64_MAX ? "a result" : fmt::format("the result {}", value),
        name(dtype))));
  };
  return astype(ops::checked(values, is_signed(dtype) ? -high : 0, high, complaint), dtype);
}

/// `checked` is the dtype that the result must be converted to, if the function could not do that.
nb::object finish_result(const std::string& operation, nb::handle object,
                         std::optional<DType> checked, nb::handle out) {
  const Output output(out);
  Array result = array_of(object);
  if (checked) result = checked_cast(operation, result, *checked);
  if (output.array()) result = ops::place_result(operation, result, {}, {.out = output.array()});
  return output.finish(std::move(result));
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
  module.def("finish_result", finish_result);
  module.def("reduce_with", reduce_with);
  module.attr("most_function_operands") = kMaxOperands;
}

}  // namespace striate::python
