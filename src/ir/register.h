#pragma once

#include "ir/scalar/number.h"

namespace striate::ir {

/// A mutable variable that holds a number of any dtype.
class Register {
 public:
  /// Varying or not, by the default of `Builder::variable`.
  explicit Register(const Number& initial);
  Register(const Number& initial, bool varying);

  Number read() const;
  /// Where the mask is false, the register keeps its value.
  void assign(const Number& number, Value mask = {}) const;

 private:
  Number parts_;
};

/// Applies `function(part, which)` to the real part of `x`, and then to any imaginary part.
Number map_parts(const Number& x, const std::function<Value(Value part, int which)>& function);

}  // namespace striate::ir
