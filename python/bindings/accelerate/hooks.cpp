// The functions that rewritten code has among its constants. They run at every call and return of
// the user's code, so they are CPython's own kind, which its interpreter calls most quickly.

#include <array>
#include <cstring>

#include "bindings/accelerate/hooks.h"
#include "bindings/accelerate/large_array.h"
#include "bindings/accelerate/loans.h"
#include "bindings/accelerate/proxy.h"
#include "bindings/accelerate/state.h"
#include "bindings/accelerate/subscripts.h"
#include "bindings/errors.h"

namespace striate::python::accelerate {
namespace {

/// A built-in method is a new object at each access, so its key is its owner and its definition.
using Key = std::pair<const void*, const void*>;

/// What to call in place of each known function. A look-up takes no division and no pointer.
class StandIns {
 public:
  /// Null if there is none.
  PyObject* find(const Key& key) const { return slots_[place_of(key)].other; }
  void add(const Key& key, PyObject* other) {
    if (++count_ > slots_.size() / 2) throw nb::value_error("stand_in: there are too many");
    slots_[place_of(key)] = {key, other};
  }

 private:
  static constexpr int kBits = 11;
  struct Slot {
    Key key;
    PyObject* other;
  };

  std::size_t place_of(const Key& key) const {
    const auto bits =
        reinterpret_cast<std::uintptr_t>(key.first) ^ reinterpret_cast<std::uintptr_t>(key.second);
    std::size_t place = bits * 0x9e37'79b9'7f4a'7c15 >> (64 - kBits);
    while (slots_[place].other != nullptr && slots_[place].key != key)
      place = (place + 1) % slots_.size();
    return place;
  }

  std::array<Slot, 1 << kBits> slots_{};
  std::size_t count_ = 0;
};

/// Answers of `is_users_class` are forgotten when there are this many.
constexpr Py_ssize_t kMostClasses = 1024;

// These are set once, and live as long as the process.
constinit StandIns stand_ins;
nb::handle classes;
nb::handle is_users_class;
nb::handle any_numpy_array;

bool is_built_in(PyObject* function) {
  return PyCFunction_CheckExact(function) || PyCMethod_CheckExact(function);
}

Key key_of(PyObject* function) {
  if (!is_built_in(function)) return {function, nullptr};
  const auto* built_in = reinterpret_cast<PyCFunctionObject*>(function);
  const bool of_array = built_in->m_self != nullptr && is_host(built_in->m_self);
  return {of_array ? nullptr : built_in->m_self, built_in->m_ml};
}

Rewriting rewriting_behind(PyObject* function) {
  static const nb::handle name = PyUnicode_InternFromString("__call__");
  if (PyMethod_Check(function)) function = PyMethod_GET_FUNCTION(function);
  if (!PyFunction_Check(function) && PyType_HasFeature(Py_TYPE(function), Py_TPFLAGS_HEAPTYPE))
    function = _PyType_Lookup(Py_TYPE(function), name.ptr());
  return function != nullptr && PyFunction_Check(function)
             ? rewriting_of(PyFunction_GET_CODE(function))
             : Rewriting::None;
}

/// Whether the function can be given large arrays as they are.
bool keeps_large(PyObject* function) {
  if (is_built_in(function)) {
    PyObject* owner = PyCFunction_GET_SELF(function);
    return owner != nullptr && (PyList_Check(owner) || PyDict_Check(owner) ||
                                PyUnicode_Check(owner) || PySet_CheckExact(owner));
  }
  if (!PyType_Check(function)) return rewriting_behind(function) == Rewriting::Script;
  if (!is_users_class) return false;
  if (PyObject* known = PyDict_GetItem(classes.ptr(), function)) return known == Py_True;
  if (PyDict_GET_SIZE(classes.ptr()) == kMostClasses) PyDict_Clear(classes.ptr());
  const nb::object answer = is_users_class(nb::handle(function));
  // A metaclass may have made the class unhashable.
  if (PyDict_SetItem(classes.ptr(), function, answer.ptr()) != 0) PyErr_Clear();
  return answer.is(Py_True);
}

/// Calls a function that `jit` has rewritten, which may return with loans open.
template <bool leaves_jit>
PyObject* call_jit(PyObject* self, PyObject* const* values, std::size_t count, PyObject* names) {
  return guarded([&] {
    settle();
    PyObject* result = PyObject_Vectorcall(proxy_of(self).theirs, values, count, names);
    if (result == nullptr) {
      nb::python_error error;
      settle();
      throw std::move(error);
    }
    nb::object owned = nb::steal(result);
    settle();
    return (leaves_jit ? plain(owned) : std::move(owned)).release().ptr();
  });
}

template <bool strict, bool lends>
PyObject* callee(PyObject* /*module*/, PyObject* function) {
  return guarded([&] {
    const Key key = key_of(function);
    if (PyObject* own = stand_ins.find(key)) {
      if (!Py_IS_TYPE(own, proxy_type)) return Py_NewRef(own);
      if (lends && proxy_of(own).lending != nullptr) own = proxy_of(own).lending;
      return key.first != nullptr ? Py_NewRef(own)
                                  : PyMethod_New(own, PyCFunction_GET_SELF(function));
    }
    if (!strict && keeps_large(function)) return settle(), Py_NewRef(function);
    if (PyMethod_Check(function) && Py_IS_TYPE(PyMethod_GET_FUNCTION(function), proxy_type))
      return Py_NewRef(function);
    // The error should name the object's own type.
    if (PyCallable_Check(function) == 0) return Py_NewRef(function);
    const bool is_jit = rewriting_behind(function) == Rewriting::Jit;
    return new_proxy(function, is_jit ? call_jit<!strict> : nullptr);
  });
}

template <bool strict>
PyObject* subscripted(PyObject* /*module*/, PyObject* object) {
  return accelerate::subscripted(object, strict);
}

PyObject* to_plain(PyObject* /*module*/, PyObject* value) {
  return guarded([&] { return settle(), plain(value).release().ptr(); });
}

PyObject* settled(PyObject* /*module*/, PyObject* value) {
  return guarded([&] { return settle(), Py_NewRef(value); });
}

/// The result of a call that was not worth a proxy. The caller's stack has one reference to it.
PyObject* claimed(PyObject* /*module*/, PyObject* value) {
  return guarded([&] { return claim(value).release().ptr(); });
}

/// A function's result, as its caller must have it.
PyObject* returned(PyObject* module, PyObject* value) {
  if (large_count == 0 ||
      !(is_large(value) || PyTuple_Check(value) || PyList_Check(value) || PyDict_Check(value)))
    return Py_NewRef(value);
  const nb::object caller =
      nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(PyEval_GetFrame())));
  if (caller && rewriting_of(nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(
                    reinterpret_cast<PyFrameObject*>(caller.ptr()))))) == Rewriting::Script)
    return Py_NewRef(value);
  return to_plain(module, value);
}

/// An object of the type that this one stands for.
PyObject* typed(PyObject* /*module*/, PyObject* value) {
  return Py_NewRef(is_large(value) ? any_numpy_array.ptr() : value);
}

/// The large array behind NumPy's, if there is one.
PyObject* identified(PyObject* /*module*/, PyObject* value) {
  Large* large = is_host(value) ? large_behind(value) : nullptr;
  return Py_NewRef(large != nullptr ? &large->header : value);
}

/// A clock that waits. It has a module of its own, which holds the clock that does not.
PyObject* read_clock(PyObject* module, PyObject* const* values, Py_ssize_t count, PyObject* names) {
  static const nb::handle name = PyUnicode_InternFromString("plain");
  static std::int64_t finished = 0;
  return guarded([&] {
    if (const std::int64_t begun = own_calls; begun > finished) {
      const Section section;
      wait();
      finished = std::max(finished, begun);
    }
    return PyObject_Vectorcall(nb::getattr(module, name).ptr(), values, count, names);
  });
}

/// A built-in function, like the clock itself: it pickles by name, and never becomes a method.
nb::object waiting_clock(nb::handle clock, const char* name) {
  auto* definition = new PyMethodDef{
      strdup(name), reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(read_clock)),
      METH_FASTCALL | METH_KEYWORDS, nullptr};
  const nb::object module = checked(PyModule_New("time"));
  module.attr("plain") = clock;
  return checked(PyCFunction_NewEx(definition, module.ptr(), nb::str("time").ptr()));
}

/// A method that asks a function what to call, given its first arguments, and calls that with the
/// others. No frame then stands between that callee and the method's caller.
PyObject* call_redirected(PyObject* self, PyObject* const* values, std::size_t flagged,
                          PyObject* names) {
  const Proxy& proxy = proxy_of(self);
  const Py_ssize_t count = PyVectorcall_NARGS(flagged);
  const Py_ssize_t asked = 1 + proxy.destination;
  if (count < asked) return PyErr_Format(PyExc_TypeError, "expected %zd arguments", asked);
  const nb::object target =
      nb::steal(PyObject_Vectorcall(proxy.theirs, values + 1, asked - 1, nullptr));
  return target ? PyObject_Vectorcall(target.ptr(), values + asked, count - asked, names) : nullptr;
}

nb::object redirect(nb::handle function, int count) {
  nb::object method = checked(new_proxy(function.ptr(), call_redirected));
  proxy_of(method).destination = static_cast<std::int8_t>(count);
  return method;
}

}  // namespace

void bind_hooks(nb::module_& module) {
  static PyMethodDef definitions[] = {
      {"callee", callee<false, false>, METH_O, nullptr},
      {"lending_callee", callee<false, true>, METH_O, nullptr},
      {"strict_callee", callee<true, false>, METH_O, nullptr},
      {"strict_lending_callee", callee<true, true>, METH_O, nullptr},
      {"subscripted", subscripted<false>, METH_O, nullptr},
      {"strict_subscripted", subscripted<true>, METH_O, nullptr},
      {"plain", to_plain, METH_O, nullptr},
      {"claimed", claimed, METH_O, nullptr},
      {"settled", settled, METH_O, nullptr},
      {"returned", returned, METH_O, nullptr},
      {"typed", typed, METH_O, nullptr},
      {"identified", identified, METH_O, nullptr},
      {}};
  if (PyModule_AddFunctions(module.ptr(), definitions) != 0) throw nb::python_error();
  classes = nb::dict().release();
  any_numpy_array = checked(PyArray_ZEROS(0, nullptr, NPY_DOUBLE, 0)).release();

  module.def("stand_in", [](nb::handle function, nb::handle other) {
    stand_ins.add(key_of(function.inc_ref().ptr()), other.inc_ref().ptr());
  });
  module.def("set_class_test", [](nb::object test) { is_users_class = test.release(); });
  module.def("watch_passed_code", watch_passed_code);
  module.def("leaving_jit", [](nb::handle function) {
    return checked(new_proxy(function.ptr(), call_jit<true>));
  });
  module.def("waiting_clock", waiting_clock);
  module.def("redirect", redirect);
}

}  // namespace striate::python::accelerate
