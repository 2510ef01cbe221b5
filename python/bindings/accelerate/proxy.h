#pragma once

#include "bindings/accelerate/crossing.h"
#include "bindings/accelerate/shortcuts.h"

// The objects that rewritten code calls in place of NumPy's functions and other libraries'.
namespace striate::python::accelerate {

/// Which calls a proxy offers to striate.
enum class Offer : std::uint8_t {
  Nothing,
  /// Those with one of our large arrays. A view of NumPy's array must be NumPy's.
  Own,
  /// Those with any large array, also inside a list or a tuple.
  Large,
  /// Likewise, or with arrays that broadcast to a large shape.
  Broadcast,
  /// Those with arrays whose sizes multiply to a large one.
  Product,
  /// Those whose first argument is a large shape.
  Shape,
};

struct Proxy {
  PyObject header;
  vectorcallfunc call;
  PyObject* theirs;
  /// Null if nothing is offered.
  PyObject* ours;
  /// The same proxy, but with `lends` set. Null for that one.
  PyObject* lending;
  /// What the shortcut calls, if there is one. It lives as long as the process.
  PyObject* quick;
  Shortcut shortcut;
  Offer offer;
  /// The positional argument that it writes, or -1.
  std::int8_t destination;
  /// Whether it swaps its two arguments, as `__radd__` does.
  bool reflects;
  /// Whether it may leave loans open, for its caller to settle.
  bool lends;
};

extern PyTypeObject* proxy_type;
inline Proxy& proxy_of(nb::handle object) { return *reinterpret_cast<Proxy*>(object.ptr()); }

/// A proxy that offers nothing to striate. `call` may be another way to call the function.
PyObject* new_proxy(PyObject* theirs, vectorcallfunc call = nullptr);

/// Whether the object is a large array of either library, or a sequence that has one.
bool brings_large(PyObject* object);

/// Makes the call in striate if it is `offered` and taken, and else with NumPy's arrays.
nb::object dispatch(const Proxy& proxy, const Arguments& arguments, bool offered);

void bind_proxy(nb::module_& module);

}  // namespace striate::python::accelerate
