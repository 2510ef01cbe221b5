#include "bindings/array/stored_numbers.h"

#include <fmt/core.h>

#include <cmath>

#include "bindings/array/dtypes.h"
#include "bindings/array/elements.h"
#include "bindings/interop/host.h"
#include "core/error.h"
#include "ops/indexing/indexing.h"
#include "striate/elementwise.h"

namespace striate::python {
namespace {

enum Fit : std::int8_t { kFits, kOutOfBounds, kNan };

Array fit_of(const Array& value, DType target) {
  const int bits = 8 * itemsize(target) - 1;
  if (is_integer(value.dtype())) {
    const std::int64_t highest = INT64_MAX >> (63 - bits);
    return asarray((value < -highest - 1) | (value > highest), {.dtype = DType::Int8});
  }
  // A power of two is exact in a float32, where float16 might overflow.
  const double limit = std::ldexp(1.0, bits);
  const Array whole = trunc(asarray(value, {.dtype = promote(value.dtype(), DType::Float32)}));
  return where(isnan(whole), int{kNan}, (whole < -limit) | (whole >= limit));
}

Array checked_on_device(const Array& value, DType target) {
  const auto make_error = [source = value.dtype(), target](std::int64_t fit) {
    const std::string remedy = "test it first, or convert it with astype";
    if (fit == kNan) {
      return std::make_exception_ptr(
          ValueError(fmt::format("cannot store NaN in an array of {}: {}", name(target), remedy)));
    }
    return std::make_exception_ptr(OverflowError(fmt::format(
        "a stored {} value is out of bounds for {}: {}", name(source), name(target), remedy)));
  };
  const Array fit = ops::checked(fit_of(value, target), kFits, kFits + 1, make_error);
  // Adding the zero makes the result depend on the check.
  return asarray(value, {.dtype = target}) + asarray(fit, {.dtype = target});
}

}  // namespace

nb::object stored_number(nb::handle object, DType target) {
  if (!is_signed(target)) return nb::borrow(object);
  if (!is_value(object)) {
    const std::optional<DType> dtype = numpy_scalar_dtype(object);
    return dtype && !is_complex(*dtype) ? object.attr("item")() : nb::borrow(object);
  }
  const Array& value = array_of(object);
  if (is_complex(value.dtype()) || can_cast(value.dtype(), target, Casting::Safe))
    return nb::borrow(object);
  return is_at_hand(object.ptr()) ? to_number(value) : wrap(checked_on_device(value, target));
}

}  // namespace striate::python
