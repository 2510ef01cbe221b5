// The slots behind the arithmetic, in-place and comparison operators of `ndarray`.

#include <array>
#include <optional>
#include <span>

#include "bindings/arguments.h"
#include "bindings/array/array_object.h"
#include "bindings/array/dtypes.h"
#include "bindings/array/operands.h"
#include "bindings/array/protocols.h"
#include "bindings/errors.h"
#include "bindings/interop/host.h"
#include "core/error.h"
#include "striate/creation.h"
#include "striate/products.h"

namespace striate::python {
namespace {

PyObject* compute(Op op, std::span<PyObject* const> objects) noexcept {
  return guarded([&] { return plain_result(op, objects); });
}

/// Stores into the first operand. A value is replaced instead, as a NumPy scalar is.
PyObject* update(Op op, std::span<PyObject* const> objects) noexcept {
  PyObject* self = objects[0];
  if (is_value(self)) return compute(op, objects);
  return guarded([&] {
    apply_to(op, objects, {.out = array_of(self)});
    return Py_NewRef(self);
  });
}

using Action = decltype(&compute);

PyObject* apply_unary(Op op, Action action, PyObject* self) {
  const std::span objects(&self, 1);
  return has_protocols(self) ? hand_over_operator(name(op), objects, action == update)
                             : action(op, objects);
}

template <Op op>
PyObject* unary(PyObject* self) {
  return apply_unary(op, compute, self);
}

/// Whether the object is a plain array or number, as nearly all operands are, which needs no test
/// for protocols.
bool is_usual(PyObject* object) {
  return Py_IS_TYPE(object, array_type) || PyFloat_CheckExact(object) ||
         PyLong_CheckExact(object) || numpy_scalar_dtype(object);
}

/// An operator's result if an operand has protocols, or `NotImplemented` if one cannot be an
/// operand. Empty if the caller should compute the result.
std::optional<PyObject*> leave_to_others(std::string_view operation, PyObject* left,
                                         PyObject* right, bool in_place) {
  if (has_protocols(left) || has_protocols(right))
    return hand_over_operator(operation, std::array{left, right}, in_place);
  if (!is_operand(left) || !is_operand(right)) return Py_NewRef(Py_NotImplemented);
  return {};
}

template <Op op, Action action = compute>
PyObject* binary(PyObject* left, PyObject* right) {
  if (is_usual(left) && is_usual(right)) return action(op, std::array{left, right});
  return guarded([&] {
    if (const auto result = leave_to_others(name(op), left, right, action == update))
      return *result;
    return action(op, std::array{left, right});
  });
}

bool repeats(PyObject* object) {
  return !holds_array(object) && PyType_GetSlot(Py_TYPE(object), Py_sq_repeat) != nullptr;
}

// A list times a NumPy scalar repeats the list, as in `[0] * mask.sum()`.
PyObject* multiply(PyObject* left, PyObject* right) {
  if ((is_value(left) && repeats(right)) || (repeats(left) && is_value(right))) {
    Py_RETURN_NOTIMPLEMENTED;
  }
  return binary<Op::Multiply>(left, right);
}

/// The function that NumPy's `**` calls instead of `power`, whose dtype or special cases differ.
std::optional<Op> power_shortcut(PyObject* base, PyObject* exponent) {
  if (!is_array(base) || is_value(base)) return {};
  const bool inexact = is_inexact(array_of(base).dtype());
  if (PyLong_CheckExact(exponent)) {
    int overflow = 0;
    const long integer = PyLong_AsLongAndOverflow(exponent, &overflow);
    if (integer == 2) return Op::Square;
    if (integer == -1 && overflow == 0 && inexact) return Op::Reciprocal;
  }
  if (PyFloat_CheckExact(exponent) && PyFloat_AS_DOUBLE(exponent) == 0.5 && inexact) {
    return Op::Sqrt;
  }
  return {};
}

template <Action action>
PyObject* power(PyObject* base, PyObject* exponent, PyObject* modulus) {
  if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
  if (const auto op = power_shortcut(base, exponent)) return apply_unary(*op, action, base);
  return binary<Op::Pow, action>(base, exponent);
}

PyObject* divmod(PyObject* left, PyObject* right) {
  return guarded([&] {
    if (const auto result = leave_to_others("divmod", left, right, false)) return *result;
    const std::array objects = {left, right};
    const nb::object quotient = wrap_result(apply_to(Op::FloorDivide, objects));
    const nb::object remainder = wrap_result(apply_to(Op::Remainder, objects));
    return PyTuple_Pack(2, quotient.ptr(), remainder.ptr());
  });
}

template <bool in_place>
PyObject* multiply_matrices(PyObject* left, PyObject* right) {
  return guarded([&] {
    if (const auto result = leave_to_others("matmul", left, right, in_place)) return *result;
    if (!in_place && is_array(left) && is_array(right))
      return wrap_result(matmul(array_of(left), array_of(right))).release().ptr();
    const std::optional<Device> device = first_device(std::array{left, right});
    const Output output(in_place ? left : Py_None);
    return output
        .finish(matmul(to_array(left, device), to_array(right, device), {.out = output.array()}))
        .release()
        .ptr();
  });
}

/// `==` or `!=`. If neither side answered, Python would give one bool for the whole array.
template <Op op, int relation>
PyObject* equality(PyObject* self, PyObject* other) {
  // NumPy's scalars of text would pass for operands.
  const bool text = PyUnicode_Check(other) || PyBytes_Check(other);
  PyObject* result = text ? Py_NewRef(Py_NotImplemented) : binary<op>(self, other);
  if (result != Py_NotImplemented || !is_array(self)) return result;
  Py_DECREF(result);
  return guarded([&] {
    if (is_value(self)) {
      if (PyNumber_Check(other) == 0) Py_RETURN_NOTIMPLEMENTED;
      return PyObject_RichCompare(to_number(array_of(self)).ptr(), other, relation);
    }
    if (const richcmpfunc reflected = Py_TYPE(other)->tp_richcompare;
        reflected != nullptr && !text) {
      nb::object theirs = checked(reflected(other, self, relation));
      if (!theirs.is(Py_NotImplemented)) return theirs.release().ptr();
    }
    if (!text && PyNumber_Check(other) != 0) {
      fail<TypeError>("{}: no dtype holds a {}: convert it with float()", name(op),
                      class_name(other));
    }
    Array unequal = full_like(array_of(self), relation == Py_NE, {.dtype = DType::Bool});
    return wrap_result(std::move(unequal)).release().ptr();
  });
}

PyObject* compare(PyObject* self, PyObject* other, int relation) {
  switch (relation) {
    case Py_LT: return binary<Op::Less>(self, other);
    case Py_LE: return binary<Op::LessEqual>(self, other);
    case Py_EQ: return equality<Op::Equal, Py_EQ>(self, other);
    case Py_NE: return equality<Op::NotEqual, Py_NE>(self, other);
    case Py_GT: return binary<Op::Greater>(self, other);
    default: return binary<Op::GreaterEqual>(self, other);
  }
}

}  // namespace

Slots operator_slots() {
  return {
      slot(Py_tp_richcompare, compare),
      slot(Py_nb_negative, unary<Op::Negative>),
      slot(Py_nb_positive, unary<Op::Positive>),
      slot(Py_nb_absolute, unary<Op::Abs>),
      slot(Py_nb_invert, unary<Op::BitwiseInvert>),

      slot(Py_nb_add, binary<Op::Add>),
      slot(Py_nb_subtract, binary<Op::Subtract>),
      slot(Py_nb_multiply, multiply),
      slot(Py_nb_true_divide, binary<Op::Divide>),
      slot(Py_nb_floor_divide, binary<Op::FloorDivide>),
      slot(Py_nb_remainder, binary<Op::Remainder>),
      slot(Py_nb_divmod, divmod),
      slot(Py_nb_power, power<compute>),
      slot(Py_nb_matrix_multiply, multiply_matrices<false>),
      slot(Py_nb_and, binary<Op::BitwiseAnd>),
      slot(Py_nb_or, binary<Op::BitwiseOr>),
      slot(Py_nb_xor, binary<Op::BitwiseXor>),
      slot(Py_nb_lshift, binary<Op::BitwiseLeftShift>),
      slot(Py_nb_rshift, binary<Op::BitwiseRightShift>),

      slot(Py_nb_inplace_add, binary<Op::Add, update>),
      slot(Py_nb_inplace_subtract, binary<Op::Subtract, update>),
      slot(Py_nb_inplace_multiply, binary<Op::Multiply, update>),
      slot(Py_nb_inplace_true_divide, binary<Op::Divide, update>),
      slot(Py_nb_inplace_floor_divide, binary<Op::FloorDivide, update>),
      slot(Py_nb_inplace_remainder, binary<Op::Remainder, update>),
      slot(Py_nb_inplace_power, power<update>),
      slot(Py_nb_inplace_matrix_multiply, multiply_matrices<true>),
      slot(Py_nb_inplace_and, binary<Op::BitwiseAnd, update>),
      slot(Py_nb_inplace_or, binary<Op::BitwiseOr, update>),
      slot(Py_nb_inplace_xor, binary<Op::BitwiseXor, update>),
      slot(Py_nb_inplace_lshift, binary<Op::BitwiseLeftShift, update>),
      slot(Py_nb_inplace_rshift, binary<Op::BitwiseRightShift, update>),
  };
}

}  // namespace striate::python
