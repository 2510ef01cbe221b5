#pragma once

#include <optional>
#include <span>

#include "bindings/array/array_object.h"
#include "striate/elementwise.h"

// Python objects as the operands and the `out` of elementwise operations.
namespace striate::python {

/// A Python number as a weak scalar, or a NumPy scalar as a strong one. Empty for anything else.
std::optional<Scalar> as_scalar(nb::handle object);

/// Whether an operator takes this object, rather than return `NotImplemented`.
bool is_operand(nb::handle object);

/// The device of the first of these objects that is an array.
std::optional<Device> first_device(std::span<PyObject* const> objects);

/// Any object as an operand. An array is borrowed, and other data is copied to `device`.
class AnyOperand {
 public:
  AnyOperand(nb::handle object, std::optional<Device> device, std::optional<DType> dtype = {});
  AnyOperand(const AnyOperand&) = delete;
  AnyOperand& operator=(const AnyOperand&) = delete;

  const Operand& operator*() const { return operand_; }

 private:
  std::optional<Array> copied_;
  Operand operand_ = false;
};

/// Records `op` on one object for each of its operands. Host data joins the arrays among them, or
/// `out`, on their device.
Array apply_to(Op op, std::span<PyObject* const> objects, const ApplyOptions& options = {});
/// As `apply_to` with no options, but returns the wrapped result as a new reference.
PyObject* plain_result(Op op, std::span<PyObject* const> objects);

/// The operation of one of our ufuncs.
Op op_of(nb::handle ufunc);

/// The `out` argument of a function: None, an array, or a tuple that holds one of those.
class Output {
 public:
  explicit Output(nb::handle out);

  std::optional<Array> array() const {
    return is_array(object_) ? std::optional(array_of(object_)) : std::nullopt;
  }
  /// What the function returns: the very object that was given, or else its result.
  nb::object finish(Array&& result) const {
    return is_array(object_) ? nb::borrow(object_) : wrap_result(std::move(result));
  }

 private:
  nb::handle object_;
};

}  // namespace striate::python
