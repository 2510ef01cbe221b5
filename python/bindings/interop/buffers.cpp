#include "bindings/interop/buffers.h"

#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <string_view>

#include "bindings/array/array_object.h"
#include "bindings/array/dtypes.h"
#include "bindings/interop/owner.h"
#include "bindings/interop/sharing.h"
#include "core/error.h"

namespace striate::python {
namespace {

[[noreturn]] void refuse_objects(const char* what) {
  fail<TypeError>("{} holds Python objects, not plain bytes: convert it to a dtype of numbers",
                  what);
}

HostBuffer describe(const Py_buffer& view, nb::handle owner) {
  return {.data = view.buf,
          .itemsize = view.itemsize,
          .shape = Dims(std::span(view.shape, view.ndim)),
          .strides = Dims(std::span(view.strides, view.ndim)),
          .writeable = view.readonly == 0,
          .owner = keep_alive(owner)};
}

HostBuffer numpy_buffer(nb::handle array, const char* what) {
  const nb::object dtype = array.attr("dtype");
  const std::optional<DType> ours = find_dtype(dtype);
  if (!ours && nb::cast<bool>(dtype.attr("hasobject"))) refuse_objects(what);

  // Unless it is asked for a format, NumPy exports every dtype, datetimes included.
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_STRIDES) != 0) throw nb::python_error();
  HostBuffer buffer = describe(view, array);
  PyBuffer_Release(&view);
  buffer.type = ours ? name(*ours) : nb::str(dtype).c_str();
  return buffer;
}

/// Whether a format of the struct module has Python objects in it. Field names, which stand between
/// colons, do not count.
bool holds_objects(std::string_view format) {
  bool in_name = false;
  for (const char code : format) {
    if (code == ':') in_name = !in_name;
    if (code == 'O' && !in_name) return true;
  }
  return false;
}

// A memoryview holds the export, which keeps a bytearray or an mmap from being resized or closed.
HostBuffer plain_buffer(nb::handle object, const char* what) {
  const nb::object holder = checked(PyMemoryView_FromObject(object.ptr()));
  const Py_buffer& view = *PyMemoryView_GET_BUFFER(holder.ptr());
  if (holds_objects(view.format)) refuse_objects(what);
  if (view.suboffsets != nullptr) {
    fail<ValueError>("{} is a buffer of pointers to its rows: pass bytes() of it", what);
  }
  return describe(view, holder);
}

}  // namespace

bool is_memory(nb::handle object) { return nb::isinstance<Memory>(object); }

bool is_foreign_array(nb::handle object) {
  if (holds_array(object) || is_numpy_data(object) || is_memory(object) ||
      PyType_Check(object.ptr())) {
    return false;
  }
  return nb::hasattr(object, "__dlpack__") || nb::hasattr(object, "__cuda_array_interface__") ||
         is_sycl_array(object);
}

bool is_sycl_array(nb::handle object) {
  return nb::hasattr(object, "__sycl_usm_array_interface__");
}

nb::object sycl_on_host(nb::handle object, bool may_copy) {
  return nb::module_::import_("striate._sycl").attr("on_host")(object, may_copy);
}

HostBuffer to_host_buffer(nb::handle object, const char* what) {
  if (is_numpy_array(object)) return numpy_buffer(object, what);
  if (PyObject_CheckBuffer(object.ptr()) != 0) return plain_buffer(object, what);
  fail<TypeError>("{} must be an array or a buffer, not {}", what, class_name(object));
}

Flags flags_of(const HostBuffer& buffer) {
  Shape shape = buffer.shape;
  Dims strides = buffer.strides;
  Py_buffer view = {};
  view.len = byte_count(buffer);
  view.itemsize = buffer.itemsize;
  view.ndim = shape.size();
  view.shape = shape.begin();
  view.strides = strides.begin();
  return {.c_contiguous = PyBuffer_IsContiguous(&view, 'C') != 0,
          .f_contiguous = PyBuffer_IsContiguous(&view, 'F') != 0,
          .writeable = buffer.writeable};
}

std::int64_t byte_count(const HostBuffer& buffer) {
  return std::accumulate(buffer.shape.begin(), buffer.shape.end(), buffer.itemsize,
                         std::multiplies());
}

Buffer to_buffer(nb::handle object, const char* what) {
  if (holds_array(object)) return array_of(object);
  if (is_memory(object)) return nb::cast<Memory>(object);
  if (is_foreign_array(object)) return share_foreign(object).value();
  return to_host_buffer(object, what);
}

Buffer to_destination(nb::handle object, const char* what) {
  if (is_value(object)) {
    fail<ValueError>("{} is a scalar result, which is read-only: use asarray(x), or a[i, ...]",
                     what);
  }
  return to_buffer(object, what);
}

}  // namespace striate::python
