#include "bindings/array/selectors.h"

#include "bindings/arguments.h"
#include "bindings/array/dtypes.h"
#include "bindings/array/operands.h"
#include "bindings/array/protocols.h"
#include "bindings/interop/buffers.h"
#include "bindings/interop/host.h"

namespace striate::python {
namespace {

bool holds_one_integer(nb::handle object) {
  if (is_array(object)) return array_of(object).ndim() == 0 && is_integer(array_of(object).dtype());
  return nb::cast<int>(object.attr("ndim")) == 0 &&
         nb::isinstance(object[nb::tuple()], numpy().attr("integer"));
}

/// Whether a sequence has one of our arrays in it, which must not pass through the host.
bool nests_array(nb::handle object) {
  return is_list_or_tuple(object) && nb::len(object) > 0 && is_array(object[0]);
}

Selector from_host(nb::handle item, Device device) {
  require_plain(item);
  nb::object host = numpy().attr("asarray")(item);
  const bool empty = nb::cast<std::int64_t>(host.attr("size")) == 0;
  if (empty && !is_numpy_array(item)) host = host.attr("astype")("int64");
  const std::optional<DType> dtype = find_dtype(host.attr("dtype").attr("newbyteorder")("="));
  if (!dtype || is_inexact(*dtype)) {
    fail<IndexError>("arrays used as indices must be of integer (or boolean) type, not {}",
                     nb::str(nb::object(host.attr("dtype"))).c_str());
  }
  Selector selector(upload(host, {.device = device}));
  if (!empty) {
    const auto extreme = [&](const char* which) {
      return to_integer<IndexError>(nb::int_(host.attr(which)()), "index");
    };
    selector.range = {extreme("min"), extreme("max")};
  }
  return selector;
}

}  // namespace

Index to_basic_index(nb::handle item) {
  PyObject* object = item.ptr();
  if (PySlice_Check(object)) return to_slice(item);
  if (object == Py_None) return newaxis;
  if (object == Py_Ellipsis) return ellipsis;
  if (PyIndex_Check(object) != 0) return to_integer<IndexError>(item, "index");
  fail<IndexError>(
      "an index must be an integer, a slice, None, ..., or an array of integers or bool, not {}",
      class_name(item));
}

bool is_advanced(nb::handle item) {
  PyObject* object = item.ptr();
  if (PyLong_CheckExact(object) || PySlice_Check(object) || object == Py_None ||
      object == Py_Ellipsis)
    return false;
  if (is_array(item) || is_numpy_array(item)) return !holds_one_integer(item);
  if (PyBool_Check(object)) return true;
  if (const std::optional<DType> dtype = numpy_scalar_dtype(item)) return *dtype == DType::Bool;
  // Other libraries' arrays have `__index__` whatever their shape.
  if (PyIndex_Check(object) != 0)
    return nb::getattr(item, "ndim", nb::int_(0)).not_equal(nb::int_(0));
  return !as_scalar(item) && is_operand(item);
}

Selector to_selector(nb::handle item, Device device) {
  if (is_array(item)) return array_of(item);
  if (!is_advanced(item)) return to_basic_index(item);
  const bool on_device = nests_array(item) || (!is_numpy_data(item) && is_foreign_array(item));
  return on_device ? upload_operand(item, {.device = device}) : from_host(item, device);
}

Selectors to_selectors(nb::handle key, Device device) {
  if (!PyTuple_Check(key.ptr())) return {to_selector(key, device)};
  Selectors selectors;
  for (const nb::handle item : key) selectors.push_back(to_selector(item, device));
  return selectors;
}

}  // namespace striate::python
