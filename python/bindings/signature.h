#pragma once

#include <cstdint>
#include <vector>

#include "bindings/module.h"

// The signature of a call of a Python kernel, which decides whether an earlier trace can be reused.
namespace striate::python {

/// What a trace needs to know of a call's arguments, beyond what the library knows: one token for
/// each argument, and for a tuple one more before its items.
struct Token {
  enum class Kind : std::uint8_t { Plain, Static, Tuple, Compound };

  Kind kind = Kind::Plain;
  /// The value of a static argument, the length of a tuple, or the form of a compound array.
  nb::object value = {};
};
using Signature = std::vector<Token>;

/// Whether a kernel compiled for one object serves the other: they are one object, or immutable
/// values of one type that nothing can tell apart.
bool interchangeable(nb::handle a, nb::handle b);
bool interchangeable(const Signature& a, const Signature& b);

/// Whether an argument can only be a compile-time value: a function, a dtype, text or None.
bool is_static(nb::handle object);

/// A list of pairs: the name of a token's kind, and its value.
nb::list signature_object(const Signature& signature);

}  // namespace striate::python
