#include "bindings/runtime/scheduling.h"

#include <structmember.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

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

/// A property that the function of `striate._scheduling` named `name` computes. Only introspection
/// reads these, so importing the package does not pay for them.
PyObject* introspect(PyObject* self, void* name) {
  return guarded([&] {
    const nb::object compute =
        nb::module_::import_("striate._scheduling").attr(static_cast<const char*>(name));
    return compute(nb::handle(scheduled_of(self).function)).release().ptr();
  });
}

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
char signature_of[] = "signature_of";
char annotations_of[] = "annotations_of";
PyGetSetDef properties[] = {
    {"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr},
    {"__signature__", introspect, nullptr, nullptr, signature_of},
    {"__annotations__", introspect, nullptr, nullptr, annotations_of},
    {},
};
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

/// Makes the `**scheduling` parameter of a function, or of the one that it wraps, an unused local.
/// The parameter is there for type checkers. Left in place, it would swallow misspelt keywords and
/// cost each call a dictionary.
void remove_placeholder(nb::object function) {
  while (nb::hasattr(function, "__wrapped__")) function = function.attr("__wrapped__");
  if (!nb::dict(function.attr("__annotations__")).contains("scheduling")) return;
  const nb::object code = function.attr("__code__");
  const int flags = nb::cast<int>(code.attr("co_flags")) & ~CO_VARKEYWORDS;
  function.attr("__code__") = code.attr("replace")(nb::arg("co_flags") = flags);
}

nb::object make_scheduled(nb::handle type, nb::handle function) {
  remove_placeholder(nb::borrow(function));
  nb::object self = checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
  scheduled_of(self.ptr()).call = call;
  scheduled_of(self.ptr()).function = Py_NewRef(function.ptr());
  for (const char* name : {"__module__", "__name__", "__qualname__", "__doc__"})
    self.attr(name) = function.attr(name);
  self.attr("__wrapped__") = function;
  return self;
}

/// Whether the keyword equals `name`. Compares lengths first, which settles nearly every keyword
/// with no call.
bool is_keyword(nb::handle keyword, std::string_view name) {
  return PyUnicode_GET_LENGTH(keyword.ptr()) == std::ssize(name) &&
         PyUnicode_CompareWithASCIIString(keyword.ptr(), name.data()) == 0;
}

/// Calls the function without the one or two keywords whose positions are in `skipped`.
nb::object call_without(PyObject* function, PyObject* const* arguments, Py_ssize_t positional,
                        PyObject* keywords, std::span<const Py_ssize_t> skipped) {
  const Py_ssize_t named = PyTuple_GET_SIZE(keywords);
  const Py_ssize_t kept = named - std::ssize(skipped);
  const nb::object names = checked(PyTuple_New(kept));
  // Nearly every call fits on the stack.
  std::array<PyObject*, 16> few{};
  std::vector<PyObject*> many;
  if (positional + kept > std::ssize(few)) many.resize(positional + kept);
  PyObject** values = many.empty() ? few.data() : many.data();
  std::copy_n(arguments, positional, values);
  for (Py_ssize_t from = 0, to = 0; from < named; ++from) {
    if (from == skipped.front() || from == skipped.back()) continue;
    PyTuple_SET_ITEM(names.ptr(), to, Py_NewRef(PyTuple_GET_ITEM(keywords, from)));
    values[positional + to++] = arguments[positional + from];
  }
  return checked(PyObject_Vectorcall(function, values, positional, names.ptr()));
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
  const runtime::LibraryCall call;
  if (keywords == nullptr)
    return PyObject_Vectorcall(function, arguments, count_and_flags, nullptr);
  return guarded([&] {
    const Py_ssize_t positional = PyVectorcall_NARGS(count_and_flags);
    const Py_ssize_t named = PyTuple_GET_SIZE(keywords);
    Scheduling scheduling;
    // The keywords of a call are distinct, so at most two are accepted.
    std::array<Py_ssize_t, 2> accepted{};
    Py_ssize_t count = 0;
    for (Py_ssize_t i = 0; i < named; ++i) {
      if (scheduling.accept(PyTuple_GET_ITEM(keywords, i), arguments[positional + i]))
        accepted.at(count++) = i;
    }
    const auto forward = [&] {
      if (count != 0 && count != named)
        return call_without(function, arguments, positional, keywords,
                            std::span(accepted).first(count));
      return checked(PyObject_Vectorcall(function, arguments, count_and_flags,
                                         count == 0 ? keywords : nullptr));
    };
    return scheduling.run(forward).release().ptr();
  });
}

void bind_scheduling(nb::module_& module) {
  const nb::handle type = make_type().release();
  module.def(
      "scheduled", [type](nb::handle function) { return make_scheduled(type, function); },
      "Decorates a function, which then takes the keywords `queue` and `depends`. They apply to "
      "all\n"
      "that it does, and its body never sees them.\n\n"
      "For type checkers its parameters end with `**scheduling: Unpack[Scheduling]`. A function\n"
      "that has a `**` parameter of its own declares the two keywords instead.");
}

}  // namespace striate::python
