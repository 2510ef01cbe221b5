// Bindings of the functions that create and convert arrays.

#include "striate/creation.h"

#include <array>
#include <limits>
#include <string>
#include <type_traits>

#include "bindings/array/axis_order.h"
#include "bindings/array/operands.h"
#include "bindings/array/protocols.h"
#include "bindings/casters.h"
#include "bindings/interop/buffers.h"
#include "bindings/interop/host.h"
#include "bindings/interop/sharing.h"
#include "core/error.h"
#include "core/layout.h"
#include "ops/recording/record.h"
#include "striate/views.h"

namespace striate::python {
namespace {

/// Makes a function that ends in `CreateOptions` take the first four fields of those instead.
template <class... Parameters>
auto with_options(std::type_identity_t<Array(Parameters..., const CreateOptions&)>* create) {
  return [create](Parameters... arguments, std::optional<DType> dtype, std::optional<Device> device,
                  std::optional<Order> order, std::optional<MemoryKind> memory) {
    return create(arguments..., {dtype, device, order.value_or(Order::K), memory});
  };
}

/// The array `object` itself, unless `options` or `must_copy` call for a new one.
nb::object converted(nb::handle object, const CreateOptions& options, bool must_copy, bool value) {
  const Array& source = array_of(object);
  Array result = asarray(source, options);
  if (result.storage() != source.storage()) return wrap(std::move(result), value);
  return must_copy ? wrap(copy(source, options.order), value) : nb::borrow(object);
}

/// An array over the memory of an object that is not ours.
Array without_copy(nb::handle object) {
  std::string reason = "it offers no memory to share";
  try {
    // A NumPy scalar has a buffer, but NumPy itself copies it.
    if (is_numpy_array(object)) return share_foreign(numpy().attr("asarray")(object)).value();
    if (!is_numpy_data(object)) {
      if (std::optional<Array> shared = share_foreign(object)) return *shared;
    }
  } catch (const BufferError& error) {
    reason = error.what();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_BufferError)) throw;
    reason = nb::str(error.value()).c_str();
  }
  fail<ValueError>("asarray: copy=False, but this {} must be copied ({}): pass copy=None",
                   class_name(object), reason);
}

nb::object as_array(nb::handle object, std::optional<DType> dtype, std::optional<Device> device,
                    std::optional<Order> order, std::optional<MemoryKind> memory,
                    std::optional<bool> copy) {
  const CreateOptions options = {dtype, device, order.value_or(Order::K), memory};
  nb::object source = nb::borrow(object);
  if (is_memory(object)) {
    source = wrap(to_array(object));
  } else if (!is_array(object)) {
    if (copy != false) return wrap(upload(object, options));
    source = wrap_over(object, without_copy(object));
  } else if (!Py_IS_TYPE(object.ptr(), array_type)) {
    source = wrap_from(object, Array(array_of(object)), nb::handle(array_type));
  }
  nb::object result = converted(source, options, copy == true || is_value(source), false);
  if (copy == false && !result.is(source)) {
    fail<ValueError>(
        "asarray: copy=False, but a scalar result, or another dtype, device, order or kind of "
        "memory, needs a copy: pass copy=None");
  }
  return result;
}

/// An argument of a function as a plain array. Only data that is not ours yet goes to `device`.
nb::object as_operand(nb::handle object, std::optional<DType> dtype, std::optional<Device> device) {
  if (holds_array(object)) device.reset();
  if (is_array(object) || is_memory(object)) return as_array(object, dtype, device, {}, {}, {});
  return wrap(upload_operand(object, {.dtype = dtype, .device = device}));
}

/// As `as_array`, but a value stays one, as a NumPy scalar does in its methods.
nb::object as_type(nb::handle object, std::optional<DType> dtype, std::optional<Device> device,
                   std::optional<Order> order, bool copy) {
  if (!is_array(object)) {
    require_plain(object);
    return as_array(object, dtype, device, order, {}, copy ? std::optional(true) : std::nullopt);
  }
  return converted(object, {dtype, device, order.value_or(Order::K)}, copy, is_value(object));
}

/// An array that is never written, from which a `_like` function takes another shape.
Array model_with_shape(const Array& like, const Shape& shape, std::optional<Order> order) {
  CreateOptions options = {
      .dtype = like.dtype(), .device = like.device(), .memory = like.memory_kind()};
  if (order.value_or(Order::K) == Order::K && shape.size() == like.ndim()) {
    const Dims axes = memory_order(like.strides(), like.flags(), Order::K);
    return permute_dims(empty(take(shape, axes), options), inverse(axes));
  }
  if (order == Order::A) options.order = ops::plain_order(like);
  return empty(shape, options);
}

Array full_of(const Shape& shape, nb::handle value, const CreateOptions& options) {
  return full(shape, *AnyOperand(value, options.device, options.dtype), options);
}

Array full_like_of(const Array& like, nb::handle value, const CreateOptions& options) {
  const AnyOperand operand(value, options.device.value_or(like.device()),
                           options.dtype.value_or(like.dtype()));
  return full_like(like, *operand, options);
}

Array range_of(const Scalar& start, const Scalar& stop, const Scalar& step,
               std::optional<DType> dtype, std::optional<Device> device,
               std::optional<MemoryKind> memory) {
  return arange(start, stop, step, {.dtype = dtype, .device = device, .memory = memory});
}

Array samples_between(nb::handle start, nb::handle stop, nb::handle samples, bool endpoint,
                      std::optional<DType> dtype, std::optional<Device> device,
                      std::optional<MemoryKind> memory) {
  const std::int64_t count = to_integer<ValueError>(samples, "linspace: the number of samples");
  if (!device) device = first_device(std::array{start.ptr(), stop.ptr()});
  return linspace(*AnyOperand(start, device), *AnyOperand(stop, device), count,
                  {.endpoint = endpoint, .dtype = dtype, .device = device, .memory = memory});
}

/// The spacing of `linspace`'s samples. It is NaN where there is none, as in NumPy.
nb::object step_between(nb::handle start, nb::handle stop, std::int64_t steps, Device device) {
  const DeviceScope scope(device);
  if (steps <= 0) return wrap_result(full({}, std::numeric_limits<double>::quiet_NaN()));
  const AnyOperand first(start, device);
  const AnyOperand last(stop, device);
  const DType dtype = result_type(std::array<Operand, 3>{*first, *last, 1.0});
  return wrap_result(divide(subtract(*last, *first, {.dtype = dtype}), steps));
}

}  // namespace

void bind_creation(nb::module_& module) {
  module.def("asarray", as_array);
  module.def("to_array", as_operand);
  module.def("astype", as_type);
  module.def("check_nesting", check_nesting, nb::arg().none());

  module.def("empty", with_options<const Shape&>(empty));
  module.def("zeros", with_options<const Shape&>(zeros));
  module.def("ones", with_options<const Shape&>(ones));
  module.def("full", with_options<const Shape&, nb::handle>(full_of));

  module.def("model_with_shape", model_with_shape);
  module.def("empty_like", with_options<const Array&>(empty_like));
  module.def("zeros_like", with_options<const Array&>(zeros_like));
  module.def("ones_like", with_options<const Array&>(ones_like));
  module.def("full_like", with_options<const Array&, nb::handle>(full_like_of));

  module.def("arange", range_of);
  module.def("linspace", samples_between);
  module.def("linspace_step", step_between);
}

}  // namespace striate::python
