#pragma once

#include <span>
#include <string_view>

#include "bindings/module.h"

// Calls that leave the user's code: to NumPy or another library with NumPy's arrays, or to striate
// with its own.
namespace striate::python::accelerate {

/// The arguments of a vectorcall.
struct Arguments {
  PyObject* const* values;
  Py_ssize_t positional;
  PyObject* names;

  std::span<PyObject* const> all() const {
    return {values, static_cast<std::size_t>(positional + (names != nullptr ? Py_SIZE(names) : 0))};
  }
};

/// The value with NumPy's arrays for the large ones, also inside tuples, lists and dicts. The last
/// two are changed in place.
nb::object plain(nb::handle value);

/// Calls a function with plain arguments, and claims its result. `reason` is for the report.
nb::object call_foreign(nb::handle function, const Arguments& arguments, std::string_view reason);

/// Names the function that `call_foreign` tells when it passes on a rewritten function or a class
/// of the user's. That gets the callee and the argument.
void watch_passed_code(nb::object watcher);

/// Why striate cannot take a call.
struct Refusal {
  std::string reason;
};

/// Calls one of striate's functions, and gives what NumPy's would. It may write its argument number
/// `destination`, and one named `out`. Throws `Refusal`, and then has written nothing.
nb::object call_own(nb::handle function, const Arguments& arguments, int destination);

}  // namespace striate::python::accelerate
