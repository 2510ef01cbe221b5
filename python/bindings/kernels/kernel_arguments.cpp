#include "bindings/kernels/kernel_arguments.h"

#include <cstdint>
#include <string_view>
#include <utility>

#include "bindings/array/array_object.h"
#include "bindings/array/compounds.h"
#include "bindings/array/dtypes.h"
#include "bindings/array/operands.h"
#include "bindings/interop/buffers.h"
#include "bindings/interop/sharing.h"
#include "core/error.h"

namespace striate::python {
namespace {

/// Converts an array or a memory of ours, or a number, and gives null for anything else. Only the
/// object's type is consulted.
std::optional<Argument> own_argument(nb::handle object) {
  if (is_array(object)) {
    const Array& array = array_of(object);
    if (!is_value(object)) return array;
    return Array(array.storage(), array.layout(), array.dtype(), array.offset(), false);
  }
  if (const std::optional<Scalar> number = as_scalar(object)) return *number;
  if (is_memory(object) && !is_compound(object)) return nb::cast<const Memory&>(object).elements();
  return {};
}

/// A number of a rarer type, such as an `IntEnum` or `numpy.longlong`.
std::optional<Scalar> derived_number(nb::handle object) {
  if (PyLong_Check(object.ptr())) return as_scalar(checked(PyNumber_Index(object.ptr())));
  if (PyFloat_Check(object.ptr())) return PyFloat_AS_DOUBLE(object.ptr());
  if (!is_numpy_data(object) || is_numpy_array(object)) return {};
  const std::optional<DType> dtype = find_dtype(object.attr("dtype"));
  return dtype ? as_scalar(dtype_object(*dtype).attr("type")(object)) : std::nullopt;
}

bool is_host(Device device) { return device.info().backend == "cpu"; }

/// The device of the first object that is tied to a device. A host buffer is not.
std::optional<Device> fixed_device(std::span<PyObject* const> objects) {
  for (PyObject* object : objects) {
    if (holds_array(object)) return array_of(object).device();
    if (is_memory(object)) return nb::cast<const Memory&>(nb::handle(object)).device();
    if (PyTuple_Check(object)) {
      if (const std::optional<Device> device = fixed_device(items_of(object))) return device;
    } else if (is_foreign_array(object)) {
      const std::optional<Device> device = foreign_device(object);
      if (device && !is_host(*device)) return device;
    }
  }
  return {};
}

bool is_aligned(const ForeignMemory& memory) {
  const int size = itemsize(memory.dtype);
  bool aligned = reinterpret_cast<std::uintptr_t>(memory.data) % size == 0;
  for (int axis = 0; axis < memory.shape.size(); ++axis) {
    if (memory.shape[axis] == 0) return true;
    aligned &= memory.shape[axis] == 1 || memory.strides[axis] % size == 0;
  }
  return aligned;
}

HostBuffer host_buffer(ForeignMemory memory) {
  return {.data = memory.data,
          .itemsize = itemsize(memory.dtype),
          .shape = std::move(memory.shape),
          .strides = std::move(memory.strides),
          .type = std::string(name(memory.dtype)),
          .writeable = memory.writeable,
          .owner = std::move(memory.owner)};
}

/// JAX's arrays never change, whatever their capsules allow.
bool is_jax_array(nb::handle object) {
  const std::string_view type = class_name(object);
  return type.starts_with("jaxlib.") || type.starts_with("jax.");
}

}  // namespace

KernelArguments::KernelArguments(const std::string& name, std::span<PyObject* const> objects,
                                 const std::optional<Queue>& queue)
    : name_(name), objects_(objects), queue_(queue) {
  values_.reserve(objects.size());
  signature_.reserve(objects.size());
}

void KernelArguments::add(nb::handle object, bool constant) {
  if (constant) return signature_.push_back({Token::Kind::Static, nb::borrow(object)});
  if (std::optional<Argument> value = own_argument(object)) return add_plain(std::move(*value));
  if (is_compound(object)) return add_leaves(object.attr("_leaves"));
  if (PyTuple_Check(object.ptr())) return add_tuple(object);
  if (is_static(object)) return add(object, true);
  if (const std::optional<Scalar> number = derived_number(object)) return add_plain(*number);
  if (is_numpy_record(object)) return add_bytes(record_bytes(object), object.attr("dtype"));
  add_foreign(object);
}

void KernelArguments::add_raw(nb::handle object) {
  if (std::optional<Argument> value = own_argument(object)) return add_plain(std::move(*value));
  if (is_compound(object)) return add_plain(array_of(object.attr("_bytes")));
  if (const std::optional<Scalar> number = derived_number(object)) return add_plain(*number);
  add_plain(is_numpy_record(object) ? record_bytes(object) : adopt(memory_of(object)));
}

void KernelArguments::add_plain(Argument value) {
  values_.push_back(std::move(value));
  signature_.emplace_back();
}

void KernelArguments::add_tuple(nb::handle tuple) {
  const bool is_named = !PyTuple_CheckExact(tuple.ptr()) && nb::hasattr(tuple, "_fields");
  signature_.push_back({Token::Kind::Tuple, is_named ? nb::borrow(tuple.type())
                                                     : nb::object(nb::int_(Py_SIZE(tuple.ptr())))});
  for (PyObject* item : items_of(tuple)) add(item);
}

void KernelArguments::add_leaves(nb::handle form_and_leaves) {
  const std::span<PyObject* const> items = items_of(form_and_leaves);
  signature_.push_back({Token::Kind::Compound, nb::borrow(items[0])});
  for (PyObject* leaf : items_of(items[1])) values_.emplace_back(array_of(leaf));
}

void KernelArguments::add_bytes(Array bytes, nb::handle dtype) {
  add_leaves(compounds().attr("leaves_of")(wrap(std::move(bytes)), dtype));
}

void KernelArguments::add_foreign(nb::handle object) {
  ForeignMemory memory = memory_of(object);
  if (!is_host(memory.device) || is_aligned(memory)) return add_plain(adopt(std::move(memory)));
  const nb::handle dtype = dtype_object(memory.dtype);
  add_bytes(host_bytes(host_buffer(std::move(memory))), dtype);
}

ForeignMemory KernelArguments::memory_of(nb::handle object) const {
  std::optional<ForeignMemory> memory = foreign_memory(object);
  if (!memory) {
    fail<TypeError>(
        "{}: an argument of type {} cannot be passed: give an array, a buffer or a number; asarray "
        "converts lists",
        name_, class_name(object));
  }
  if (is_jax_array(object)) memory->writeable = false;
  return std::move(*memory);
}

Array KernelArguments::adopt(ForeignMemory memory) {
  if (!is_host(memory.device)) return striate::wrap(std::move(memory));
  const DType dtype = memory.dtype;
  return host_argument(host_buffer(std::move(memory)), dtype, host_device());
}

Array KernelArguments::record_bytes(nb::handle records) {
  return host_bytes(to_host_buffer(numpy().attr("asarray")(records), "a kernel's argument"));
}

Array KernelArguments::host_bytes(HostBuffer buffer) {
  buffer.shape.push_back(std::exchange(buffer.itemsize, 1));
  buffer.strides.push_back(1);
  buffer.type = name(DType::UInt8);
  return host_argument(buffer, DType::UInt8, host_device());
}

Device KernelArguments::host_device() {
  if (!host_device_) host_device_ = fixed_device(objects_);
  if (!host_device_ && queue_) host_device_ = queue_->device();
  if (!host_device_) {
    const Device preferred = default_device();
    host_device_ = preferred.info().type == "cpu" ? preferred : Device("cpu");
  }
  return *host_device_;
}

}  // namespace striate::python
