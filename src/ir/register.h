#pragma once

#include "ir/scalar/number.h"

namespace striate::ir {

/// A mutable variable that holds a number of any dtype.
class Register {
 public:
  /// It varies where `Builder::variable` says that it does by default.
  explicit Register(const Number& initial);
  Register(const Number& initial, bool varying);

  Number read() const;
  /// Where the mask is false, it keeps its value.
  void assign(const Number& number, Value mask = {}) const;

 private:
  Number parts_;
};

/// The number whose real and imaginary parts are `function(part, which)` of those of `x`, called in
/// that order.
Number map_parts(const Number& x, const std::function<Value(Value part, int which)>& function);

}  // namespace striate::ir
