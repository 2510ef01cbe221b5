// The attributes of `ndarray`, such as `shape`, `dtype` and `base`, and its flags.

#include "bindings/casters.h"
#include "bindings/errors.h"
#include "bindings/interop/host.h"
#include "core/error.h"
#include "core/layout.h"
#include "core/overlap.h"
#include "runtime/memory/storage.h"
#include "striate/views.h"

namespace striate::python {
namespace {

template <auto get>
PyObject* get_attribute(PyObject* self, void* /*closure*/) {
  return guarded([&] {
    const auto of = [](const Array& array) { return nb::cast((array.*get)()).release().ptr(); };
    return is_array(self) ? of(array_of(self)) : of(to_array(self));
  });
}

template <auto get>
constexpr PyGetSetDef attribute(const char* name, const char* doc, setter set = nullptr) {
  return {name, get_attribute<get>, set, doc, nullptr};
}

[[noreturn]] void refuse_assignment(const char* message) {
  PyErr_SetString(PyExc_AttributeError, message);
  throw nb::python_error();
}

/// Makes the array stand for `view(array, given)`.
template <Array (*view)(const Array&, nb::handle)>
int set_attribute(PyObject* self, PyObject* given, void* /*closure*/) {
  return guarded([&] {
    if (given == nullptr) refuse_assignment("an array's shape and dtype cannot be deleted");
    if (is_value(self)) refuse_assignment("a scalar result never changes: use asarray(x)");
    revise(self, view(array_of(self), given));
    return 0;
  });
}

Array with_shape(const Array& array, nb::handle shape) {
  Array view = reshape(array, to_dims(shape));
  if (view.storage() != array.storage())
    refuse_assignment("shape: these strides cannot take that shape without a copy: use reshape");
  return view;
}

Array with_dtype(const Array& array, nb::handle dtype) {
  return reinterpret(array, to_dtype(dtype));
}

PyObject* get_base(PyObject* self, void* /*closure*/) {
  PyObject* base = object_of(self).base;
  return Py_NewRef(base != nullptr ? base : Py_None);
}

/// A view may be written if its base may, and any other array if it could be when it was made.
bool may_become_writeable(nb::handle object) {
  const ArrayObject& self = object_of(object);
  if (self.base == nullptr || !is_array(self.base)) return self.array.writeable();
  return array_of(self.base).writeable() && !may_overlap_itself(*array_of(object).layout());
}

void set_writeable(nb::handle object, bool writeable) {
  if (!is_array(object) || is_value(object)) {
    fail<ValueError>("setflags: the flags of a scalar result or of records cannot be set");
  }
  const Array& array = array_of(object);
  if (writeable == array.writeable()) return;
  if (writeable && !may_become_writeable(object)) {
    fail<ValueError>(
        "setflags: cannot make this array writeable, since it repeats elements, views read-only "
        "memory, or stands for another library's array: write to a copy");
  }
  revise(object, with_writeable(array, writeable));
}

constinit PyGetSetDef attributes[] = {
    attribute<&Array::dtype>("dtype", "The type of the elements, as NumPy's dtype object.",
                             set_attribute<with_dtype>),
    attribute<&Array::shape>("shape", "The length of each axis.", set_attribute<with_shape>),
    {"base", get_base, nullptr, "The object whose memory this array views, or None.", nullptr},
    attribute<&Array::ndim>("ndim", "The number of axes."),
    attribute<&Array::size>("size", "The number of elements."),
    attribute<&Array::nbytes>("nbytes", "The bytes that a dense copy takes."),
    attribute<&Array::strides>("strides", "The step along each axis, in bytes."),
    attribute<&Array::device>("device", "The device that holds the array."),
    attribute<&Array::memory_kind>("memory_kind", "'device', 'shared' or 'host'."),
    attribute<&Array::event>(
        "event",
        "The end of the work that last wrote the array's memory. Asking starts that work."),
};

nb::tuple flags_of(nb::handle object) {
  const Array array = to_array(object);
  const Flags flags = array.flags();
  const runtime::Storage& storage = *array.storage();
  const bool is_view = holds_array(object) && object_of(object).base != nullptr;
  return nb::make_tuple(
      flags.c_contiguous, flags.f_contiguous, flags.writeable && !is_value(object),
      !is_view && !storage.owner && array.layout()->dense() && array.nbytes() == storage.bytes);
}

/// Returns a number that identifies the array's storage, and the offset of the first element.
/// Exposed memory may lie in several storages, so all of it gets the number 0, with addresses as
/// offsets.
nb::tuple location_of(nb::handle object) {
  const Array array = to_array(object);
  const runtime::Storage& storage = *array.storage();
  if (!storage.exposed)
    return nb::make_tuple(reinterpret_cast<std::uintptr_t>(&storage), array.offset());
  return nb::make_tuple(0, reinterpret_cast<std::intptr_t>(storage.memory) + array.offset());
}

}  // namespace

void bind_attributes(nb::module_& module) {
  for (PyGetSetDef& definition : attributes)
    module.attr("ndarray").attr(definition.name) =
        checked(PyDescr_NewGetSet(array_type, &definition));

  module.def("is_value", is_value);
  module.def("location", location_of);
  module.def("flags", flags_of);
  module.def("set_writeable", set_writeable);
  module.def("item", [](nb::handle x) { return to_number(to_array(x)); });
  module.def("to_numpy", [](nb::handle x) { return to_numpy(to_array(x)); });
}

}  // namespace striate::python
