#include "bindings/signature.h"

#include <algorithm>
#include <bit>

#include "bindings/array/dtypes.h"

namespace striate::python {
namespace {

// Equality would confuse 0.0 with -0.0, and no NaN equals itself.
bool same_bits(double a, double b) {
  return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
}

bool is_dtype(nb::handle object) { return nb::isinstance(object, numpy().attr("dtype")); }

}  // namespace

bool interchangeable(nb::handle a, nb::handle b) {
  if (a.is(b)) return true;
  if (!a.type().is(b.type())) return false;
  PyObject* first = a.ptr();
  PyObject* second = b.ptr();
  if (PyFloat_CheckExact(first)) {
    return same_bits(PyFloat_AS_DOUBLE(first), PyFloat_AS_DOUBLE(second));
  }
  if (PyComplex_CheckExact(first)) {
    return same_bits(PyComplex_RealAsDouble(first), PyComplex_RealAsDouble(second)) &&
           same_bits(PyComplex_ImagAsDouble(first), PyComplex_ImagAsDouble(second));
  }
  if (PyTuple_Check(first)) {
    return std::ranges::equal(items_of(a), items_of(b),
                              [](PyObject* x, PyObject* y) { return interchangeable(x, y); });
  }
  if (numpy_scalar_dtype(a)) return a.attr("tobytes")().equal(b.attr("tobytes")());
  const bool by_value = PyLong_CheckExact(first) || PyUnicode_CheckExact(first) ||
                        PyRange_Check(first) || PyMethod_Check(first) || is_dtype(a);
  return by_value && a.equal(b);
}

bool interchangeable(const Signature& a, const Signature& b) {
  return std::ranges::equal(a, b, [](const Token& x, const Token& y) {
    return x.kind == y.kind && interchangeable(x.value, y.value);
  });
}

bool is_static(nb::handle object) {
  return object.is_none() || PyCallable_Check(object.ptr()) != 0 || PyUnicode_Check(object.ptr()) ||
         is_dtype(object);
}

nb::list signature_object(const Signature& signature) {
  static constexpr const char* kNames[] = {"plain", "static", "tuple", "compound"};
  nb::list pairs;
  for (const auto& [kind, value] : signature) {
    pairs.append(nb::make_tuple(kNames[static_cast<int>(kind)], value ? value : nb::none()));
  }
  return pairs;
}

}  // namespace striate::python
