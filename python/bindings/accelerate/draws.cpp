// Large draws from NumPy's global generator. accelerate/_draws.py has their signatures.

#include "bindings/accelerate/hooks.h"
#include "bindings/accelerate/numpy_api.h"
#include "bindings/accelerate/proxy.h"
#include "bindings/accelerate/state.h"
#include "bindings/errors.h"
#include "bindings/loops/word_stream.h"
#include "core/blocking.h"
#include "numerics/random/twister.h"

namespace striate::python::accelerate {
namespace {

/// Fewer numbers would not repay reading the arguments in Python.
constexpr double kManyDraws = 1 << 13;

/// The size that some extents give, or a sequence of those.
double product_of(std::span<PyObject* const> values, bool nested) {
  double product = 1;
  for (PyObject* each : values) {
    if (PyLong_CheckExact(each) || (PyArray_IsScalar(each, Integer) && PyIndex_Check(each) != 0)) {
      product *= static_cast<double>(PyNumber_AsSsize_t(each, nullptr));
    } else if (!nested && (PyTuple_CheckExact(each) || PyList_CheckExact(each))) {
      product *= product_of(items_of(each), true);
    }
  }
  return product;
}

/// The size is the last argument, or else the arguments are its extents.
template <bool takes_extents>
PyObject* call(PyObject* self, PyObject* const* values, std::size_t count, PyObject* names) {
  return guarded([&] {
    const Proxy& proxy = proxy_of(self);
    const Arguments arguments{values, PyVectorcall_NARGS(count), names};
    const std::span given = arguments.all();
    if (product_of(takes_extents || given.empty() ? given : given.last(1), false) >= kManyDraws) {
      const nb::object draw = nb::module_::import_("striate.accelerate._draws")
                                  .attr("stand_in")(nb::handle(proxy.theirs));
      nb::object result = checked(PyObject_Vectorcall(draw.ptr(), values, count, names));
      if (!result.is_none()) return result.release().ptr();
    }
    return PyObject_Vectorcall(proxy.theirs, values, count, names);
  });
}

template <bool takes_extents>
PyObject* callee(PyObject* /*module*/, PyObject* function) {
  return new_proxy(function, call<takes_extents>);
}

random::Twister& state_of(nb::handle twister) {
  const auto* generator = static_cast<BitGenerator*>(
      PyCapsule_GetPointer(twister.attr("capsule").ptr(), "BitGenerator"));
  if (generator == nullptr) throw nb::python_error();
  return *static_cast<random::Twister*>(generator->state);
}

}  // namespace

void bind_draws(nb::module_& module) {
  static PyMethodDef definitions[] = {{"draw_by_size", callee<false>, METH_O, nullptr},
                                      {"draw_by_extents", callee<true>, METH_O, nullptr},
                                      {}};
  if (PyModule_AddFunctions(module.ptr(), definitions) != 0) throw nb::python_error();
  module.def("twister_position", [](nb::handle twister) { return state_of(twister).position; });
  // It takes an `MT19937` whose lock is held, and a contiguous vector of float64.
  module.def("draw_from_twister", [](nb::handle twister, nb::handle out, bool normal) {
    random::Twister& state = state_of(twister);
    PyArrayObject* array = numpy_array(out.ptr());
    const std::span numbers(static_cast<double*>(PyArray_DATA(array)), size_of(array));
    const BlockingRegion blocking;
    (normal ? random::draw_normal : random::draw_uniform)(state, numbers);
  });
}

}  // namespace striate::python::accelerate
