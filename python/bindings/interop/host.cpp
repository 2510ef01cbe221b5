#include "bindings/interop/host.h"

#include <algorithm>
#include <array>
#include <complex>
#include <vector>

#include "bindings/array/axis_order.h"
#include "bindings/array/compounds.h"
#include "bindings/array/protocols.h"
#include "bindings/array/stored_numbers.h"
#include "bindings/casters.h"
#include "bindings/interop/addresses.h"
#include "bindings/interop/buffers.h"
#include "bindings/interop/sharing.h"
#include "core/error.h"
#include "core/layout.h"
#include "ops/recording/capacity.h"
#include "ops/transfer/copier.h"
#include "runtime/errors/library_call.h"
#include "striate/views.h"

namespace striate::python {
namespace {

bool holds_inexact_numbers(nb::handle object) {
  if (!is_numpy_data(object)) return false;
  const std::optional<DType> dtype = find_dtype(object.attr("dtype").attr("newbyteorder")("="));
  return dtype && is_inexact(*dtype);
}

Array upload_through_numpy(nb::handle object, const CreateOptions& options) {
  // What NumPy makes of a float out of range depends on the processor, so the device casts those.
  if (options.dtype && is_integer(*options.dtype) && holds_inexact_numbers(object)) {
    return asarray(upload_through_numpy(object, {.device = options.device, .order = options.order}),
                   options);
  }
  const nb::object as_numpy = numpy().attr("asarray");
  nb::object host = options.dtype ? as_numpy(object, *options.dtype) : as_numpy(object);
  if (const nb::object dtype = host.attr("dtype"); !nb::cast<bool>(dtype.attr("isnative"))) {
    host = as_numpy(host, dtype.attr("newbyteorder")("="));
  }
  const DType dtype = to_dtype(host.attr("dtype"));
  const HostBuffer source = to_host_buffer(host, "asarray: the array");

  const Dims axes = memory_order(source.strides, flags_of(source), options.order);
  const CreateOptions dense = {.dtype = dtype, .device = options.device, .memory = options.memory};
  Array result = permute_dims(empty(take(source.shape, axes), dense), inverse(axes));
  ops::upload(result, source);
  return result;
}

/// `source`, converted, in a storage of its own.
Array private_copy(const Array& source, const CreateOptions& options) {
  Array result = asarray(source, options);
  return result.storage() == source.storage() ? copy(source, options.order) : result;
}

/// Copies another library's array. Host data goes to the default device, as NumPy's does, and a
/// GPU's stays there.
Array upload_foreign(nb::handle object, CreateOptions options) {
  if (is_sycl_array(object)) return upload_through_numpy(sycl_on_host(object, true), options);
  const Array source = share_foreign(object).value();
  if (!options.device && source.device().info().backend == "cpu") options.device = default_device();
  options.memory = options.memory.value_or(MemoryKind::Device);
  Array result = private_copy(source, options);
  // The producer may go on in a stream of its own, so only the host can hold it back.
  wait(result);
  return result;
}

[[noreturn]] void refuse_nesting() {
  fail<ValueError>("asarray: lists are nested more than {} deep, or contain themselves", kMaxAxes);
}

/// The device of the first array of ours in nested lists and tuples.
std::optional<Device> nested_device(nb::handle object, int depth = 0) {
  if (is_array(object)) return array_of(object).device();
  if (!is_list_or_tuple(object)) return {};
  if (depth == kMaxAxes) refuse_nesting();
  // Another thread may change the list whenever an inner call waits for its own guard.
  const nb::ft_object_guard guard(object);
  for (Py_ssize_t i = 0; i < Py_SIZE(object.ptr()); ++i) {
    const nb::object item = nb::borrow(PySequence_Fast_GET_ITEM(object.ptr(), i));
    if (const std::optional<Device> device = nested_device(item, depth + 1)) return device;
  }
  return {};
}

Array stack_items(nb::handle sequence, const CreateOptions& options) {
  // The stack is a result, which fails with any of its items.
  const runtime::LibraryCall call;
  std::vector<Array> items;
  for (const nb::handle given : nb::tuple(sequence)) {
    const nb::object item =
        options.dtype ? stored_number(given, *options.dtype) : nb::borrow(given);
    items.push_back(is_array(item) ? array_of(item).to_device(*options.device)
                                   : upload(item, options));
  }
  const Shape& item_shape = items.at(0).shape();
  DType dtype = items[0].dtype();
  for (const Array& item : items) {
    if (item.shape() != item_shape) {
      fail<ValueError>("asarray: the list is ragged, with items of shapes {} and {}",
                       to_string(item_shape), to_string(item.shape()));
    }
    dtype = promote(dtype, item.dtype());
  }

  Shape shape{std::ssize(items)};
  for (const std::int64_t extent : item_shape) shape.push_back(extent);
  Array result =
      empty(shape, {options.dtype.value_or(dtype), options.device, options.order, options.memory});
  for (std::size_t i = 0; i < items.size(); ++i) result(i).assign(items[i]);
  return result;
}

/// Whether NumPy would make a new array of the object, and never a view.
bool is_only_numbers(nb::handle object) {
  PyObject* pointer = object.ptr();
  return is_list_or_tuple(object) || PyLong_Check(pointer) || PyFloat_Check(pointer) ||
         PyComplex_Check(pointer) || PyRange_Check(pointer) || numpy_scalar_dtype(object);
}

template <class T>
T read(const Array& array) {
  T element;
  array.copy_to_host(&element);
  return element;
}

template <class T>
nb::object read_complex(const Array& array) {
  const auto element = read<std::complex<T>>(array);
  return checked(PyComplex_FromDoubles(element.real(), element.imag()));
}

nb::object read_half(const Array& array) {
  const auto bytes = read<std::array<char, 2>>(array);
  return nb::float_(PyFloat_Unpack2(bytes.data(), PY_LITTLE_ENDIAN));
}

}  // namespace

void check_nesting(nb::handle object) {
  Shape shape;
  for (nb::object item = nb::borrow(object); is_list_or_tuple(item) && nb::len(item) > 0;
       item = item[0]) {
    if (shape.size() == kMaxAxes) refuse_nesting();
    shape.push_back(static_cast<std::int64_t>(nb::len(item)));
  }
  if (shape.size() > 1)
    ops::require_capacity(Device(runtime::cpu_device_state()), shape, DType::UInt8);
}

Array upload(nb::handle object, const CreateOptions& options) {
  if (is_compound(object)) return asarray(array_of(object.attr("_numbers")()), options);
  if (is_memory(object)) return private_copy(to_array(object), options);
  if (is_foreign_array(object)) return upload_foreign(object, options);
  check_nesting(object);
  const std::optional<Device> nested = nested_device(object);
  if (!nested) return upload_through_numpy(checked_array_interface(object), options);
  return stack_items(
      object, {options.dtype, options.device.value_or(*nested), options.order, options.memory});
}

Array upload_operand(nb::handle object, const CreateOptions& options) {
  require_plain(object);
  Array array = upload(object, options);
  return is_only_numbers(object) ? array : with_writeable(array, false);
}

nb::object to_numpy(const Array& array) {
  const Dims axes = memory_order(array.strides(), array.flags(), Order::K);
  const Array ordered = permute_dims(array, axes);
  nb::object host = numpy().attr("empty")(ordered.shape(), array.dtype());
  ordered.copy_to_host(to_host_buffer(host, "to_numpy: the result").data);
  if (std::ranges::is_sorted(axes)) return host;
  return host.attr("transpose")(inverse(axes));
}

// Reading the array's own dtype, rather than a wider one, adds no kernel.
nb::object to_number(const Array& array) {
  if (array.size() != 1) {
    fail<ValueError>("item: an array of shape {} does not hold exactly one element: give an index",
                     to_string(array.shape()));
  }
  switch (array.dtype()) {
    case DType::Bool: return nb::bool_(read<std::uint8_t>(array) != 0);
    case DType::Int8: return nb::int_(read<std::int8_t>(array));
    case DType::Int16: return nb::int_(read<std::int16_t>(array));
    case DType::Int32: return nb::int_(read<std::int32_t>(array));
    case DType::Int64: return nb::int_(read<std::int64_t>(array));
    case DType::UInt8: return nb::int_(read<std::uint8_t>(array));
    case DType::UInt16: return nb::int_(read<std::uint16_t>(array));
    case DType::UInt32: return nb::int_(read<std::uint32_t>(array));
    case DType::UInt64: return nb::int_(read<std::uint64_t>(array));
    case DType::Float16: return read_half(array);
    case DType::Float32: return nb::float_(read<float>(array));
    case DType::Float64: return nb::float_(read<double>(array));
    case DType::Complex64: return read_complex<float>(array);
    case DType::Complex128: return read_complex<double>(array);
  }
  __builtin_unreachable();
}

}  // namespace striate::python
