#pragma once

#include "bindings/accelerate/crossing.h"

// On a small array, `np.sum` and its like spend most of their time in NumPy's own Python code.
// A shortcut makes the call that this code would end with.
namespace striate::python::accelerate {

enum class Shortcut : std::uint8_t {
  None,
  /// The function is a ufunc's `reduce`. It takes `axis` and `keepdims`, as do the next two.
  Reduce,
  /// Likewise, in bool.
  Test,
  /// Likewise, and the sum is divided by its count.
  Mean,
  /// The function is a method of `ndarray` that takes `axis`.
  Method,
};

/// Null, having had no effect, unless the arguments are plain and valid.
nb::object take_shortcut(Shortcut kind, PyObject* function, const Arguments& arguments);

}  // namespace striate::python::accelerate
