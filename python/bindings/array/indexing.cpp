// The slots behind `x[key]`, `x[key] = value` and `len(x)`.

#include <algorithm>
#include <memory>
#include <span>

#include "bindings/arguments.h"
#include "bindings/array/array_object.h"
#include "bindings/array/dtypes.h"
#include "bindings/array/elements.h"
#include "bindings/array/operands.h"
#include "bindings/array/selectors.h"
#include "bindings/array/stored_numbers.h"
#include "bindings/errors.h"
#include "bindings/interop/host.h"
#include "core/error.h"

namespace striate::python {
namespace {

bool has_advanced(PyObject* key) { return std::ranges::any_of(entries(key), is_advanced); }

/// A basic index, parsed from a Python key with no allocation.
class Subscript {
 public:
  explicit Subscript(PyObject* key) {
    const std::span<PyObject* const> items = entries(key);
    if (items.size() > kCapacity) fail<IndexError>("too many indices: {}", items.size());
    for (PyObject* item : items) parse(item, &indices_[count_++]);
  }

  std::span<const Index> indices() const { return {indices_, count_}; }
  bool only_integers() const {
    return std::ranges::all_of(
        indices(), [](const Index& index) { return index.kind == Index::Kind::Integer; });
  }
  /// Whether the result is a copy. NumPy copies when a 0-d array, rather than a scalar, stands for
  /// an integer.
  bool copies() const { return copies_; }

 private:
  // The longest index has an integer for each axis that it removes, None for each that it adds, and
  // an ellipsis.
  static constexpr std::size_t kCapacity = 2 * kMaxAxes + 1;

  void parse(PyObject* item, Index* index) {
    if (PyLong_CheckExact(item)) {
      std::construct_at(index, to_integer<IndexError>(item, "index"));
      return;
    }
    if (!PySlice_Check(item))
      copies_ |= (is_array(item) && !is_value(item)) || is_numpy_array(item);
    new (index) Index(to_basic_index(item));
  }

  // The union spares each subscript the cost of initialising every entry.
  union {
    Index indices_[kCapacity];
  };
  std::size_t count_ = 0;
  bool copies_ = false;
};

PyObject* get_item(PyObject* self, PyObject* key) {
  return guarded([&] {
    if (PyObject* number = try_get_number(self, key)) return number;
    if (has_advanced(key)) {
      const Array& x = array_of(self);
      return wrap_from(self, gather(x, to_selectors(key, x.device()))).release().ptr();
    }
    const Subscript subscript(key);
    Array view = array_of(self).index(subscript.indices());
    const bool element = view.ndim() == 0 && subscript.only_integers();
    if (element || subscript.copies() || is_value(self)) view = copy(view);
    return (element ? wrap(std::move(view), true) : wrap_from(self, std::move(view)))
        .release()
        .ptr();
  });
}

/// Whether `x[key] = value` is a store through a mask that changes nothing. Array API code, such as
/// SciPy's, patches the special cases of any result by `x[mask] = value`. So a value accepts such a
/// store.
bool is_idle_patch(const Array& x, nb::handle key, nb::handle value) {
  if (!is_array(key) || array_of(key).dtype() != DType::Bool) return false;
  const Array patched = copy(x);
  scatter(patched, to_selectors(key.ptr(), x.device()), *AnyOperand(value, x.device(), x.dtype()));
  // As text, NaN equals itself and the zeros differ.
  return nb::repr(to_number(patched)).equal(nb::repr(to_number(x)));
}

int set_item(PyObject* self, PyObject* key, PyObject* value) {
  return guarded([&] {
    if (value == nullptr) fail<ValueError>("cannot delete array elements");
    if (is_value(self)) {
      if (is_idle_patch(array_of(self), key, value)) return 0;
      fail<TypeError>("a scalar result never changes: assign to asarray(x), or to a[i, ...]");
    }
    if (try_set_number(self, key, value)) return 0;
    if (has_advanced(key)) {
      const Array& x = array_of(self);
      scatter(x, to_selectors(key, x.device()), *AnyOperand(value, x.device(), x.dtype()));
      return 0;
    }
    const Subscript subscript(key);
    const Array view = array_of(self).index(subscript.indices());
    const nb::object source = stored_number(value, view.dtype());
    const AnyOperand operand(source, view.device(), view.dtype());
    const Array* array = (*operand).array();
    if (array != nullptr && array->ndim() > 0 && view.ndim() == 0 && subscript.only_integers()) {
      fail<ValueError>("cannot set one element to a sequence of shape {}: index it first",
                       to_string(array->shape()));
    }
    view.assign(*operand);
    return 0;
  });
}

// Without this slot, pandas and others would take an array for a scalar.
PyObject* get_row(PyObject* self, Py_ssize_t position) {
  // Python has wrapped a negative position once already.
  if (position < 0) position -= PyObject_Length(self);
  const nb::object key = nb::steal(PyLong_FromSsize_t(position));
  return key.is_valid() ? get_item(self, key.ptr()) : nullptr;
}

Py_ssize_t length(PyObject* self) {
  return guarded([&]() -> Py_ssize_t {
    if (array_of(self).ndim() == 0) fail<TypeError>("a 0-d array has no length and no items");
    return array_of(self).shape()[0];
  });
}

}  // namespace

Slots indexing_slots() {
  return {slot(Py_mp_subscript, get_item), slot(Py_mp_ass_subscript, set_item),
          slot(Py_mp_length, length), slot(Py_sq_item, get_row), slot(Py_sq_length, length)};
}

}  // namespace striate::python
