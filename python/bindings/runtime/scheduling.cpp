#include "bindings/runtime/scheduling.h"

#include <structmember.h>

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "bindings/arguments.h"
#include "bindings/array/array_object.h"
#include "bindings/array/protocols.h"
#include "bindings/errors.h"

namespace striate::python {
namespace {

/// A Python function that runs under its `queue` and `depends`. A wrapper written in Python would
/// cost every call a frame, a tuple and a dictionary.
struct ScheduledObject {
  PyObject header;
  vectorcallfunc call;
  PyObject* function;
  PyObject* attributes;
};

ScheduledObject& scheduled_of(PyObject* object) {
  return *reinterpret_cast<ScheduledObject*>(object);
}

PyObject* call(PyObject* self, PyObject* const* arguments, std::size_t count_and_flags,
               PyObject* keywords) {
  PyObject* function = scheduled_of(self).function;
  const std::span given(arguments, PyVectorcall_NARGS(count_and_flags) +
                                       (keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0));
  if (std::ranges::none_of(given, [](PyObject* argument) { return brings_protocols(argument); }))
    return call_scheduled(function, arguments, count_and_flags, keywords);
  return guarded([&] {
    return call_scheduled(handover("call_function", function).ptr(), arguments, count_and_flags,
                          keywords);
  });
}

PyObject* as_method(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  return instance == nullptr ? Py_NewRef(self) : PyMethod_New(self, instance);
}

PyObject* represent(PyObject* self) { return PyObject_Repr(scheduled_of(self).function); }

// A string tells pickle to look the object up under that name.
PyObject* reduce(PyObject* self, PyObject* /*unused*/) {
  return PyObject_GetAttrString(self, "__qualname__");
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(scheduled_of(self).function);
  Py_VISIT(scheduled_of(self).attributes);
  return 0;
}

void deallocate(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  Py_XDECREF(scheduled_of(self).function);
  Py_XDECREF(scheduled_of(self).attributes);
  type->tp_free(self);
  Py_DECREF(type);
}

PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(ScheduledObject, call), READONLY, nullptr},
    {"__dictoffset__", T_PYSSIZET, offsetof(ScheduledObject, attributes), READONLY, nullptr},
    {},
};
PyGetSetDef properties[] = {{"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, {}};
PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};

nb::object make_type() {
  PyType_Slot slots[] = {
      slot(Py_tp_call, PyVectorcall_Call),
      slot(Py_tp_descr_get, as_method),
      slot(Py_tp_repr, represent),
      slot(Py_tp_traverse, traverse),
      slot(Py_tp_dealloc, deallocate),
      {Py_tp_members, members},
      {Py_tp_getset, properties},
      {Py_tp_methods, methods},
      {},
  };
  PyType_Spec spec = {.name = "striate.scheduled_function",
                      .basicsize = sizeof(ScheduledObject),
                      .itemsize = 0,
                      .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION |
                               Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_HAVE_GC |
                               Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
                      .slots = slots};
  return checked(PyType_FromSpec(&spec));
}

/// Compares lengths first, which settles nearly every keyword with no call.
bool is_keyword(nb::handle keyword, std::string_view name) {
  return PyUnicode_GET_LENGTH(keyword.ptr()) == std::ssize(name) &&
         PyUnicode_CompareWithASCIIString(keyword.ptr(), name.data()) == 0;
}

}  // namespace

bool Scheduling::accept(nb::handle keyword, nb::handle value) {
  if (is_keyword(keyword, "queue")) {
    if (!value.is_none()) queue_ = to_queue(value);
    return true;
  }
  if (is_keyword(keyword, "depends")) {
    depends_ = to_events(value);
    return true;
  }
  return false;
}

void Scheduling::cover(const CallScope& scope, nb::handle result) {
  if (holds_array(result)) {
    scope.cover(array_of(result));
  } else if (PyTuple_Check(result.ptr()) || PyList_Check(result.ptr())) {
    for (const nb::handle item : result) cover(scope, item);
  }
}

PyObject* call_scheduled(PyObject* function, PyObject* const* arguments,
                         std::size_t count_and_flags, PyObject* keywords) noexcept {
  const auto forward = [&] {
    return PyObject_Vectorcall(function, arguments, count_and_flags, keywords);
  };
  const runtime::LibraryCall call;
  if (keywords == nullptr) return forward();
  return guarded([&] {
    PyObject* const* values = arguments + PyVectorcall_NARGS(count_and_flags);
    Scheduling scheduling;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(keywords); ++i) {
      scheduling.accept(PyTuple_GET_ITEM(keywords, i), values[i]);
    }
    return scheduling.run([&] { return checked(forward()); }).release().ptr();
  });
}

void bind_scheduling(nb::module_& module) {
  const nb::handle type = make_type().release();
  module.def(
      "scheduled",
      [type](nb::handle function) {
        const nb::object self =
            checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
        scheduled_of(self.ptr()).call = call;
        scheduled_of(self.ptr()).function = Py_NewRef(function.ptr());
        return nb::module_::import_("functools").attr("update_wrapper")(self, function);
      },
      "Decorates a function that declares the keywords `queue` and `depends`, and applies them to\n"
      "all that it does. The body need not look at them.");
}

}  // namespace striate::python
