#include "bindings/array/elements.h"

#include "bindings/arguments.h"
#include "bindings/array/operands.h"
#include "bindings/array/selectors.h"

namespace striate::python {
namespace {

using ops::HostNumber;

constexpr int kMostOperands = 3;

/// An index that has a Python integer for every axis.
class Position {
 public:
  bool parse(PyObject* key, int ndim) {
    const std::span items = entries(key);
    if (std::ssize(items) != ndim) return false;
    for (PyObject* item : items) {
      if (!PyLong_CheckExact(item)) return false;
      integers_[count_++] = to_integer<IndexError>(item, "index");
    }
    return true;
  }
  std::span<const std::int64_t> integers() const { return {integers_, count_}; }

 private:
  union {
    std::int64_t integers_[kMaxAxes];
  };
  std::size_t count_ = 0;
};

/// The number in a 0-d array, or null unless the host can read it with no wait. The result may
/// point to `spare`.
const HostNumber* number_of(PyObject* object, HostNumber& spare) {
  if (!Py_IS_TYPE(object, array_type)) return nullptr;
  const auto* self = reinterpret_cast<const ArrayObject*>(object);
  const Holding holding = self->holding;
  if (holding == Holding::Number) return &self->number;
  if (holding != Holding::Array || self->array.ndim() != 0 ||
      !runtime::read_held_value(self->array, spare.value))
    return nullptr;
  spare.device = &self->array.device().state();
  spare.dtype = self->array.dtype();
  return &spare;
}

}  // namespace

PyObject* try_get_number(PyObject* array, PyObject* key) {
  const Array& x = array_of(array);
  Position position;
  HostNumber number;
  if (!position.parse(key, x.ndim()) || !ops::try_read(x, position.integers(), number))
    return nullptr;
  return wrap(number);
}

bool try_set_number(PyObject* array, PyObject* key, PyObject* value) {
  const Array& x = array_of(array);
  Position position;
  HostNumber spare;
  const HostNumber* number = number_of(value, spare);
  return number != nullptr && position.parse(key, x.ndim()) &&
         ops::try_write(x, position.integers(), *number);
}

bool is_at_hand(PyObject* object) {
  HostNumber spare;
  return number_of(object, spare) != nullptr;
}

PyObject* try_apply_to_numbers(Op op, std::span<PyObject* const> objects) {
  std::array<HostNumber, kMostOperands> spares;
  std::array<ops::NumberOperand, kMostOperands> operands{};
  bool any = false;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    operands[i].number = number_of(objects[i], spares[i]);
    if (operands[i].number == nullptr && holds_array(objects[i])) return nullptr;
    any |= operands[i].number != nullptr;
  }
  if (!any) return nullptr;
  std::array<std::optional<Scalar>, kMostOperands> scalars;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    if (operands[i].number != nullptr) continue;
    std::optional<Scalar>& scalar = scalars[i] = as_scalar(objects[i]);
    if (!scalar) return nullptr;
    operands[i].scalar = &*scalar;
  }
  HostNumber result;
  return ops::try_apply(op, std::span(operands).first(objects.size()), result) ? wrap(result)
                                                                               : nullptr;
}

}  // namespace striate::python
