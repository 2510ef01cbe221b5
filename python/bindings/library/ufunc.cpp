// The type `striate.ufunc`, and its instance for each function of ops.def.

#include <nanobind/stl/string_view.h>
#include <structmember.h>

#include <algorithm>
#include <cstddef>
#include <span>

#include "bindings/arguments.h"
#include "bindings/array/array_object.h"
#include "bindings/array/dtypes.h"
#include "bindings/array/operands.h"
#include "bindings/array/protocols.h"
#include "bindings/errors.h"
#include "bindings/runtime/scheduling.h"
#include "core/error.h"
#include "striate/indexing.h"

namespace striate::python {
namespace {

/// An instance of `striate.ufunc`: one row of the table of scalar operations.
struct UfuncObject {
  PyObject header;
  vectorcallfunc call;
  Op op;
  int arity;
};

const UfuncObject& ufunc_of(PyObject* object) { return *reinterpret_cast<UfuncObject*>(object); }

nb::object parse_and_apply(const UfuncObject& self, PyObject* const* arguments, Py_ssize_t count,
                           PyObject* keywords) {
  const bool finds = self.op == Op::Where && count == 1;
  if (self.op == Op::Where && count == 2) fail<ValueError>("where: give both x and y, or neither");
  if (!finds && count != self.arity && count != self.arity + 1) {
    fail<TypeError>("{}: takes {} or, with out, {} positional arguments, but got {}", name(self.op),
                    self.arity, self.arity + 1, count);
  }
  nb::handle out = count > self.arity ? arguments[self.arity] : Py_None;
  nb::handle mask = Py_True;
  ApplyOptions options;
  Scheduling scheduling;
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
    const nb::handle key = PyTuple_GET_ITEM(keywords, i);
    const auto keyword = nb::cast<std::string_view>(key);
    const nb::handle value = arguments[count + i];
    if (keyword == "out") {
      if (count > self.arity) fail<TypeError>("{}: out was given twice", name(self.op));
      out = value;
    } else if (keyword == "dtype") {
      if (!value.is_none()) options.dtype = to_dtype(value);
    } else if (keyword == "where") {
      mask = value;
    } else if (keyword == "casting") {
      options.casting = to_casting(value);
    } else if (keyword == "order") {
      if (!value.is_none()) options.order = to_order(value);
    } else if (keyword != "subok" && !scheduling.accept(key, value)) {
      fail<TypeError>(
          "{}: unexpected keyword '{}': the keywords are out, where, casting, order, dtype, subok, "
          "queue and depends",
          name(self.op), keyword);
    }
  }
  const Output output(out.is(Py_Ellipsis) ? Py_None : out);
  options.out = output.array();
  return scheduling.run([&]() -> nb::object {
    if (finds) {
      nb::list positions;
      for (Array& axis : nonzero(to_array(arguments[0]))) positions.append(wrap(std::move(axis)));
      return nb::tuple(positions);
    }
    if (!mask.is(Py_True)) {
      const std::optional<Device> device = first_device(std::span(arguments, count));
      options.where = to_mask(mask, options.out ? options.out->device() : device);
    }
    Array result = apply_to(self.op, std::span(arguments, self.arity), options);
    // NumPy's `where` is no ufunc, and never gives a scalar.
    if ((self.op == Op::Where || out.is(Py_Ellipsis)) && !options.out)
      return wrap(std::move(result));
    return output.finish(std::move(result));
  });
}

PyObject* call(PyObject* callable, PyObject* const* arguments, std::size_t count_and_flags,
               PyObject* keywords) {
  return guarded([&] {
    const Py_ssize_t count = PyVectorcall_NARGS(count_and_flags);
    const UfuncObject& self = ufunc_of(callable);
    const Py_ssize_t named = keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0;
    if (std::ranges::any_of(std::span(arguments, count + named), has_protocols)) {
      return call_scheduled(handover("call_ufunc", callable).ptr(), arguments, count_and_flags,
                            keywords);
    }
    if (keywords == nullptr && count == self.arity && self.op != Op::Where)
      return plain_result(self.op, std::span(arguments, count));
    return parse_and_apply(self, arguments, count, keywords).release().ptr();
  });
}

const UfuncObject& checked_ufunc(nb::handle object) {
  if (PyVectorcall_Function(object.ptr()) != call)
    fail<TypeError>("expected a ufunc of striate, not {}", class_name(object));
  return ufunc_of(object.ptr());
}

/// Calls a ufunc without looking for protocols in its operands, for `_handover`.
nb::object apply_ufunc(nb::handle ufunc, const nb::args& positional, const nb::kwargs& named) {
  const UfuncObject& self = checked_ufunc(ufunc);
  const nb::object all = positional + nb::tuple(named.values());
  return parse_and_apply(self, items_of(all).data(), std::ssize(positional),
                         nb::tuple(named.keys()).ptr());
}

template <std::string_view (*text)(Op)>
PyObject* get_text(PyObject* self, void*) {
  const std::string_view result = text(ufunc_of(self).op);
  return PyUnicode_FromStringAndSize(result.data(), std::ssize(result));
}

PyGetSetDef properties[] = {
    {"__name__", get_text<name>, nullptr, nullptr, nullptr},
    {"_description", get_text<description>, nullptr, nullptr, nullptr},
    {},
};

PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(UfuncObject, call), READONLY, nullptr},
    {"nin", T_INT, offsetof(UfuncObject, arity), READONLY, "The number of operands."},
    {},
};

}  // namespace

Op op_of(nb::handle ufunc) { return checked_ufunc(ufunc).op; }

void bind_ufuncs(nb::module_& module) {
  PyType_Slot slots[] = {
      slot(Py_tp_call, PyVectorcall_Call),
      {Py_tp_getset, properties},
      {Py_tp_members, members},
      {},
  };
  PyType_Spec spec = {
      .name = "striate.ufunc",
      .basicsize = sizeof(UfuncObject),
      .itemsize = 0,
      .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_HAVE_VECTORCALL,
      .slots = slots};
  const nb::object type = checked(PyType_FromSpec(&spec));

  const nb::dict ufuncs;
  for (int i = 0; i < kOpCount; ++i) {
    const nb::object object =
        checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
    auto& ufunc = *reinterpret_cast<UfuncObject*>(object.ptr());
    ufunc.call = call;
    ufunc.op = static_cast<Op>(i);
    ufunc.arity = arity(ufunc.op);
    ufuncs[nb::cast(name(ufunc.op))] = object;
  }
  module.def("apply_ufunc", apply_ufunc);
  module.attr("ufunc") = type;
  module.attr("ufuncs") = ufuncs;
}

}  // namespace striate::python
