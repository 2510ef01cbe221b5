#include "array_object.h"

#include <structmember.h>

#include <cstddef>
#include <memory>

#include "core/error.h"
#include "sharing.h"

namespace striate::python {
namespace {

char doc[] =
    "A strided view of memory on one device, which behaves as NumPy's array does.\n\n"
    "Operations are recorded, fused into kernels, and run when a result is needed. Make one with\n"
    "`asarray` or another creation function, and an instance of a subclass with `view`.";

PyMemberDef members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(ArrayObject, weak_references), READONLY, nullptr},
    {},
};

// The object holds no references, so it has no garbage collector's header and comes straight from
// CPython's pool of small blocks.
ArrayObject& allocate(bool value, bool bare) {
  ArrayObject* self = PyObject_New(ArrayObject, array_type);
  if (self == nullptr) throw nb::python_error();
  self->weak_references = nullptr;
  self->value = value;
  std::construct_at(&self->bare, bare);
  return *self;
}

void deallocate(PyObject* object) {
  auto* self = reinterpret_cast<ArrayObject*>(object);
  if (self->weak_references != nullptr) PyObject_ClearWeakRefs(object);
  if (!self->bare) std::destroy_at(&self->array);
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

}  // namespace

PyTypeObject* array_type = nullptr;
PyTypeObject* compound_array_type = nullptr;

nb::object wrap(Array&& array, bool value) {
  ArrayObject& self = allocate(value, false);
  std::construct_at(&self.array, std::move(array));
  return nb::steal(&self.header);
}

PyObject* wrap(const ops::HostNumber& number) {
  ArrayObject& self = allocate(true, true);
  std::construct_at(&self.number, number);
  return &self.header;
}

void give_array(ArrayObject& bare) {
  const nb::ft_object_guard guard(&bare.header);
  if (!bare.bare) return;
  std::construct_at(&bare.array, ops::to_array(bare.number));
  bare.bare.store(false, std::memory_order_release);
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

void bind_array_type(nb::module_& module) {
  Slots slots = {{Py_tp_doc, doc},
                 {Py_tp_members, members},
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
