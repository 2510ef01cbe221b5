#include "bindings/accelerate/proxy.h"

#include <structmember.h>

#include <algorithm>
#include <array>

#include "bindings/accelerate/large_array.h"
#include "bindings/accelerate/loans.h"
#include "bindings/accelerate/state.h"
#include "bindings/array/array_object.h"
#include "bindings/errors.h"

namespace striate::python::accelerate {
namespace {

/// The nanoseconds that NumPy takes for a call on small arrays, roughly.
constexpr std::int64_t kSmallCall = 500;
/// Only the first items of a sequence are searched for a large array.
constexpr std::size_t kSearched = 8;

bool is_large_on_either_side(PyObject* object) {
  return is_large(object) || (is_host(object) && PyArray_NDIM(numpy_array(object)) > 0 &&
                              size_of(numpy_array(object)) >= threshold);
}

bool product_is_large(std::span<PyObject* const> operands) {
  bool has_arrays = false;
  double product = 1;
  for (PyObject* each : operands) {
    if (is_large(each)) return true;
    if (!is_host(each) || PyArray_NDIM(numpy_array(each)) == 0) continue;
    product *= static_cast<double>(size_of(numpy_array(each)));
    has_arrays = true;
  }
  return has_arrays && product >= static_cast<double>(threshold);
}

bool broadcast_is_large(std::span<PyObject* const> operands) {
  if (!product_is_large(operands)) return false;
  if (std::ranges::any_of(operands, is_large)) return true;
  double size = 1;
  for (int back = 1, arrays = 1; arrays > 0; ++back) {
    npy_intp extent = 1;
    arrays = 0;
    for (PyObject* each : operands) {
      const int ndim = is_host(each) ? PyArray_NDIM(numpy_array(each)) : 0;
      if (ndim >= back) extent = std::max(extent, PyArray_DIM(numpy_array(each), ndim - back));
      arrays += ndim > back ? 1 : 0;
    }
    size *= static_cast<double>(extent);
  }
  return size >= static_cast<double>(threshold);
}

bool shape_is_large(PyObject* shape) {
  const bool is_sequence = PyTuple_CheckExact(shape) || PyList_CheckExact(shape);
  const std::span<PyObject* const> extents = is_sequence ? items_of(shape) : std::span(&shape, 1);
  double size = extents.empty() ? 0 : 1;
  for (PyObject* extent : extents) {
    if (!PyLong_CheckExact(extent) && !PyArray_IsScalar(extent, Integer)) return false;
    size *= static_cast<double>(PyNumber_AsSsize_t(extent, nullptr));
  }
  return size >= static_cast<double>(threshold);
}

bool is_offered(Offer offer, const Arguments& arguments) {
  const std::span given = arguments.all();
  switch (offer) {
    case Offer::Nothing: break;
    case Offer::Own: return !given.empty() && is_large(given[0]) && in_rewritten_code();
    case Offer::Large: return std::ranges::any_of(given, brings_large);
    case Offer::Broadcast: return broadcast_is_large(given);
    case Offer::Product: return product_is_large(given);
    case Offer::Shape: return arguments.positional > 0 && shape_is_large(given[0]);
  }
  return false;
}

/// Whether NumPy only reads small arrays, and so can touch no borrowed memory.
bool only_reads(const Proxy& proxy, const Arguments& arguments) {
  const auto is_data = [](PyObject* each) {
    return is_host(each) || PyFloat_Check(each) || PyLong_CheckExact(each) ||
           PyArray_IsScalar(each, Generic);
  };
  return proxy.offer == Offer::Broadcast && arguments.names == nullptr &&
         (proxy.destination < 0 || arguments.positional <= proxy.destination) &&
         std::ranges::all_of(arguments.all(), is_data);
}

PyObject* call(PyObject* self, PyObject* const* values, std::size_t count, PyObject* names) {
  return guarded([&] {
    const Proxy& proxy = proxy_of(self);
    Arguments arguments{values, PyVectorcall_NARGS(count), names};
    std::array<PyObject*, 2> swapped{};
    if (proxy.reflects && arguments.positional == 2 && names == nullptr) {
      swapped = {values[1], values[0]};
      arguments.values = swapped.data();
    }
    return dispatch(proxy, arguments, is_offered(proxy.offer, arguments)).release().ptr();
  });
}

PyObject* as_method(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  return instance == nullptr ? Py_NewRef(self) : PyMethod_New(self, instance);
}

/// A proxy shows the name and the documentation of the function that it stands for.
PyObject* get_theirs(PyObject* self, void* name) {
  return PyObject_GetAttrString(proxy_of(self).theirs, static_cast<const char*>(name));
}

void deallocate(PyObject* self) {
  for (PyObject* each : {proxy_of(self).theirs, proxy_of(self).ours, proxy_of(self).lending})
    Py_XDECREF(each);
  PyObject_Free(self);
  Py_DECREF(proxy_type);
}

nb::object make(nb::handle theirs, nb::handle ours, Offer offer, int destination, bool reflects) {
  std::array<nb::object, 2> both;
  for (nb::object& each : both) {
    each = checked(new_proxy(theirs.ptr()));
    Proxy& proxy = proxy_of(each);
    proxy.ours = ours.inc_ref().ptr();
    proxy.offer = offer;
    proxy.destination = static_cast<std::int8_t>(destination);
    proxy.reflects = reflects;
  }
  proxy_of(both[1]).lends = true;
  proxy_of(both[0]).lending = both[1].release().ptr();
  return both[0];
}

}  // namespace

PyTypeObject* proxy_type = nullptr;

PyObject* new_proxy(PyObject* theirs, vectorcallfunc other_call) {
  Proxy* self = PyObject_New(Proxy, proxy_type);
  if (self == nullptr) return nullptr;
  *self = {.header = self->header,
           .call = other_call != nullptr ? other_call : call,
           .theirs = Py_NewRef(theirs),
           .ours = nullptr,
           .lending = nullptr,
           .quick = nullptr,
           .shortcut = Shortcut::None,
           .offer = Offer::Nothing,
           .destination = -1,
           .reflects = false,
           .lends = false};
  return &self->header;
}

bool brings_large(PyObject* object) {
  if (!PyTuple_CheckExact(object) && !PyList_CheckExact(object))
    return is_large_on_either_side(object);
  const std::span items = items_of(object);
  return std::ranges::any_of(items.first(std::min(items.size(), kSearched)),
                             is_large_on_either_side);
}

nb::object dispatch(const Proxy& proxy, const Arguments& arguments, bool offered) {
  counts.python += kSmallCall;
  if (!offered) {
    if (open_loans > 0 && !(proxy.lends && only_reads(proxy, arguments))) settle();
    if (proxy.shortcut != Shortcut::None && !watches_float_errors()) {
      if (nb::object result = take_shortcut(proxy.shortcut, proxy.quick, arguments)) return result;
    }
    return call_foreign(proxy.theirs, arguments, "striate does not run it");
  }
  Refusal refusal{"a library asks for it"};
  if (proxy.offer != Offer::Own && watches_float_errors()) {
    refusal.reason = "floating-point warnings raise or are recorded";
  } else if (in_rewritten_code()) {
    try {
      nb::object result = call_own(proxy.ours, arguments, proxy.destination);
      if (!proxy.lends) settle();
      if (proxy.offer != Offer::Own) observe(proxy.theirs, "", 0);
      return result;
    } catch (Refusal& given) {
      refusal = std::move(given);
    }
  }
  settle();
  return call_foreign(proxy.theirs, arguments, refusal.reason);
}

void bind_proxy(nb::module_& module) {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Proxy, call), READONLY, nullptr},
      {"__wrapped__", T_OBJECT, offsetof(Proxy, theirs), READONLY, nullptr},
      {"lending", T_OBJECT, offsetof(Proxy, lending), READONLY, nullptr},
      {}};
  static char name[] = "__name__";
  static char doc[] = "__doc__";
  static PyGetSetDef properties[] = {
      {name, get_theirs, nullptr, nullptr, name}, {doc, get_theirs, nullptr, nullptr, doc}, {}};
  proxy_type = new_type("striate.accelerate.proxy", sizeof(Proxy),
                        Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
                        {slot(Py_tp_call, PyVectorcall_Call),
                         slot(Py_tp_descr_get, as_method),
                         slot(Py_tp_dealloc, deallocate),
                         {Py_tp_members, members},
                         {Py_tp_getset, properties}});
  module.attr("Proxy") = nb::handle(&proxy_type->ob_base.ob_base);
  nb::enum_<Offer>(module, "Offer")
      .value("nothing", Offer::Nothing)
      .value("own", Offer::Own)
      .value("large", Offer::Large)
      .value("broadcast", Offer::Broadcast)
      .value("product", Offer::Product)
      .value("shape", Offer::Shape);
  nb::enum_<Shortcut>(module, "Shortcut")
      .value("reduce", Shortcut::Reduce)
      .value("test", Shortcut::Test)
      .value("mean", Shortcut::Mean)
      .value("method", Shortcut::Method);
  module.def("add_shortcut", [](nb::handle proxy, Shortcut kind, nb::handle function) {
    for (Proxy* each : {&proxy_of(proxy), &proxy_of(proxy_of(proxy).lending)}) {
      each->quick = function.inc_ref().ptr();
      each->shortcut = kind;
    }
  });
  module.def("proxy", make, nb::arg("theirs"), nb::arg("ours") = nb::none(),
             nb::arg("offer") = Offer::Nothing, nb::arg("destination") = -1,
             nb::arg("reflects") = false);
}

}  // namespace striate::python::accelerate
