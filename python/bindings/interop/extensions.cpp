// The functions that striate/nanobind.h declares for other extensions. That header is not included,
// since the module has casters of its own.

#include "bindings/arguments.h"
#include "bindings/array/array_object.h"
#include "bindings/errors.h"

namespace striate::python {

[[gnu::visibility("default")]] std::optional<Array> from_object(PyObject* object) noexcept {
  if (!is_array(object)) return {};
  const Array& array = array_of(object);
  return with_writeable(array, array.writeable() && !is_value(object));
}

[[gnu::visibility("default")]] PyObject* to_object(Array array) noexcept {
  return guarded([&] { return wrap(std::move(array)).release().ptr(); });
}

}  // namespace striate::python
