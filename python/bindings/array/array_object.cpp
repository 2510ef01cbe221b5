#include "bindings/array/array_object.h"

#include <nanobind/stl/string_view.h>
#include <structmember.h>

#include <algorithm>
#include <cstddef>
#include <list>
#include <memory>
#include <string_view>

#include "bindings/array/dtypes.h"
#include "bindings/errors.h"
#include "bindings/interop/sharing.h"
#include "core/error.h"

namespace striate::python {

/// The views that an object has stood for. The earlier ones stay, since others may be using them.
struct Revisions {
  std::list<Array> all;
  std::atomic<const Array*> current;
};

namespace {

char doc[] =
    "A strided view of memory on one device, which behaves as NumPy's array does.\n\n"
    "Operations are recorded, fused into kernels, and run when a result is needed. Make one with\n"
    "`asarray` or another creation function, and an instance of a subclass with `view`.";

PyMemberDef members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(ArrayObject, weak_references), READONLY, nullptr},
    {},
};

/// xarray keeps any array as it is, but would bring what it takes for a scalar to the host.
bool xarray_is_asking() {
  PyObject* globals = PyEval_GetGlobals();
  const nb::handle name = globals != nullptr ? PyDict_GetItemString(globals, "__name__") : nullptr;
  std::string_view text;
  return name && nb::try_cast(name, text) && text.starts_with("xarray.");
}

// The getter of `__class__`, which for a value gives NumPy's scalar type. `isinstance` asks for it
// when the real type does not match. A value must not really derive from `float`, whose number C
// code would read without asking.
PyObject* get_class(PyObject* self, void* /*closure*/) {
  if (!is_value(self) || xarray_is_asking()) return Py_NewRef(Py_TYPE(self));
  const ArrayObject& value = object_of(self);
  const DType dtype = value.holding == Holding::Number ? value.number.dtype : value.array.dtype();
  return scalar_type(dtype).inc_ref().ptr();
}

int set_class(PyObject* self, PyObject* type, void* /*closure*/) {
  return guarded([&] {
    const nb::object usual = nb::handle(&PyBaseObject_Type).attr("__dict__")["__class__"];
    return Py_TYPE(usual.ptr())->tp_descr_set(usual.ptr(), self, type);
  });
}

PyGetSetDef properties[] = {{"__class__", get_class, set_class, nullptr, nullptr}, {}};

// As NumPy's array, the object has no garbage collector's header, so it comes straight from
// CPython's pool of small blocks.
ArrayObject& allocate(bool value, Holding holding) {
  ArrayObject* self = PyObject_New(ArrayObject, array_type);
  if (self == nullptr) throw nb::python_error();
  self->weak_references = nullptr;
  self->base = nullptr;
  self->value = value;
  std::construct_at(&self->holding, holding);
  return *self;
}

void deallocate(PyObject* object) {
  auto* self = reinterpret_cast<ArrayObject*>(object);
  if (self->weak_references != nullptr) PyObject_ClearWeakRefs(object);
  if (const Holding holding = self->holding; holding != Holding::Number) {
    std::destroy_at(&self->array);
    if (holding == Holding::Revisions) delete self->revisions;
    Py_XDECREF(self->base);
  }
  PyTypeObject* type = Py_TYPE(object);
  type->tp_free(object);
  Py_DECREF(type);
}

// A `__new__` in the package would let `object.__new__` make an instance with no array.
PyObject* create(PyTypeObject* type, PyObject* arguments, PyObject* keywords) {
  const nb::object make = nb::steal(PyObject_GetAttrString(&type->ob_base.ob_base, "_new"));
  return make.is_valid() ? PyObject_Call(make.ptr(), arguments, keywords) : nullptr;
}

int get_array_buffer(PyObject* self, Py_buffer* view, int flags) {
  return get_buffer(self, array_of(self), view, flags);
}

/// The `base` for a new view: the first array over the parent's memory. As in NumPy, a view of an
/// instance of a subclass stops at the first such instance.
inline PyObject* base_for(PyObject* parent, PyTypeObject* type) {
  const bool within_subclass = type != array_type && Py_IS_TYPE(parent, type);
  for (PyObject* next = object_of(parent).base; next != nullptr && holds_array(next);
       next = object_of(next).base) {
    if (within_subclass && !Py_IS_TYPE(next, type)) break;
    parent = next;
  }
  return parent;
}

}  // namespace

PyTypeObject* array_type = nullptr;
PyTypeObject* compound_array_type = nullptr;

nb::object wrap(Array&& array, bool value) {
  ArrayObject& self = allocate(value, Holding::Array);
  std::construct_at(&self.array, std::move(array));
  return nb::steal(&self.header);
}

PyObject* wrap(const ops::HostNumber& number) {
  ArrayObject& self = allocate(true, Holding::Number);
  std::construct_at(&self.number, number);
  return &self.header;
}

const Array& find_array(ArrayObject& self) {
  if (!self.value) return *self.revisions->current;
  const nb::ft_object_guard guard(&self.header);
  if (self.holding == Holding::Number) {
    std::construct_at(&self.array, ops::to_array(self.number));
    self.holding.store(Holding::Array, std::memory_order_release);
  }
  return self.array;
}

void revise(nb::handle object, Array&& view) {
  ArrayObject& self = object_of(object);
  const nb::ft_object_guard guard(object);
  if (self.holding == Holding::Array) {
    self.revisions = new Revisions{{}, &self.array};
    self.holding.store(Holding::Revisions, std::memory_order_release);
  }
  // A loop that goes back and forth between two shapes must not keep more and more revisions.
  std::list<Array>& all = self.revisions->all;
  const auto same = std::ranges::find_if(all, [&](const Array& other) {
    return other.dtype() == view.dtype() && other.writeable() == view.writeable() &&
           other.shape() == view.shape() && other.strides() == view.strides();
  });
  self.revisions->current = same != all.end() ? &*same : &all.emplace_back(std::move(view));
}

nb::object wrap_as(Array&& array, nb::handle type) {
  auto* subclass = reinterpret_cast<PyTypeObject*>(type.ptr());
  if (!PyType_Check(type.ptr()) || PyType_IsSubtype(subclass, array_type) == 0) {
    fail<TypeError>("view: expected a subclass of ndarray, not {}", nb::repr(type).c_str());
  }
  nb::object self = checked(subclass->tp_alloc(subclass, 0));
  std::construct_at(&reinterpret_cast<ArrayObject*>(self.ptr())->array, std::move(array));
  return self;
}

nb::object wrap_from(nb::handle parent, Array&& array) {
  if (!Py_IS_TYPE(parent.ptr(), array_type))
    return wrap_from(parent, std::move(array),
                     is_array(parent) ? parent.type() : nb::handle(array_type));
  // Slicing a plain array is among the most frequent of operations.
  ArrayObject& self = allocate(false, Holding::Array);
  std::construct_at(&self.array, std::move(array));
  if (self.array.storage() == array_of(parent).storage())
    self.base = Py_NewRef(base_for(parent.ptr(), array_type));
  return nb::steal(&self.header);
}

nb::object wrap_from(nb::handle parent, Array&& array, nb::handle type) {
  const bool is_view = is_array(parent) && array.storage() == array_of(parent).storage();
  const nb::handle plain = reinterpret_cast<PyObject*>(array_type);
  nb::object result = type.is(plain) ? wrap(std::move(array)) : wrap_as(std::move(array), type);
  if (is_view) object_of(result).base = Py_NewRef(base_for(parent.ptr(), Py_TYPE(result.ptr())));
  if (!type.is(plain)) result.attr("__array_finalize__")(parent);
  return result;
}

nb::object wrap_over(nb::handle owner, Array&& array) {
  nb::object result = wrap(std::move(array));
  object_of(result).base = Py_NewRef(owner.ptr());
  return result;
}

void bind_array_type(nb::module_& module) {
  Slots slots = {{Py_tp_doc, doc},
                 {Py_tp_members, members},
                 {Py_tp_getset, properties},
                 slot(Py_tp_new, create),
                 slot(Py_tp_dealloc, deallocate),
                 slot(Py_bf_getbuffer, get_array_buffer),
                 slot(Py_bf_releasebuffer, release_buffer)};
  for (const Slots& more : {operator_slots(), indexing_slots(), conversion_slots()}) {
    slots.insert(slots.end(), more.begin(), more.end());
  }
  slots.push_back({});
  // The type stays mutable, since the package adds the methods.
  PyType_Spec spec = {.name = "striate.ndarray",
                      .basicsize = sizeof(ArrayObject),
                      .itemsize = 0,
                      .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                      .slots = slots.data()};
  const nb::handle type = checked(PyType_FromSpec(&spec)).release();
  array_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  module.attr("ndarray") = type;
}

}  // namespace striate::python
