#include "bindings/arguments.h"

#include <string_view>

#include "bindings/array/compounds.h"
#include "bindings/array/operands.h"
#include "bindings/casters.h"
#include "bindings/interop/buffers.h"
#include "bindings/interop/host.h"
#include "core/error.h"

namespace striate::python {
namespace {

std::int64_t to_extent(nb::handle object) {
  if (PyBool_Check(object.ptr()) || PyIndex_Check(object.ptr()) == 0) {
    fail<TypeError>("a length or an axis must be an integer, not the {} {}", class_name(object),
                    nb::repr(object).c_str());
  }
  return to_integer<ValueError>(object, "length or axis");
}

bool has_axes(nb::handle object) {
  if (is_array(object) || is_numpy_data(object)) return nb::cast<int>(object.attr("ndim")) > 0;
  return PySequence_Check(object.ptr()) != 0;
}

Event to_event(nb::handle object) {
  if (nb::isinstance<Event>(object)) return nb::cast<Event>(object);
  fail<TypeError>(
      "depends must be an Event or an iterable of them, but got {}: for an array, use x.event",
      class_name(object));
}

}  // namespace

Array to_array(nb::handle object, std::optional<Device> device) {
  if (is_array(object)) return array_of(object);
  if (is_compound(object)) return upload_operand(object, {});
  if (is_memory(object)) return nb::cast<const Memory&>(object).elements();
  return upload_operand(object, {.device = device});
}

Array to_mask(nb::handle object, std::optional<Device> device) {
  if (holds_array(object) || is_memory(object) || is_numpy_array(object))
    return to_array(object, device);
  return upload_operand(object, {.dtype = DType::Bool, .device = device});
}

std::vector<Array> to_arrays(nb::handle sequence) {
  std::vector<Array> arrays;
  for (const nb::handle item : sequence) arrays.push_back(to_array(item));
  return arrays;
}

Array viewable(nb::handle object) {
  return is_value(object) ? copy(array_of(object)) : to_array(object);
}

Dims to_dims(nb::handle object) {
  if (!is_list_or_tuple(object) && !has_axes(object)) return {to_extent(object)};
  if (const std::size_t count = nb::len(object); count > kMaxAxes) {
    fail<ValueError>("an array has at most {} axes, but {} were given", kMaxAxes, count);
  }
  Dims dims;
  for (const nb::handle item : nb::tuple(object)) dims.push_back(to_extent(item));
  return dims;
}

nb::object dims_object(const Dims& dims) {
  nb::object tuple = checked(PyTuple_New(dims.size()));
  for (int i = 0; i < dims.size(); ++i) {
    PyTuple_SET_ITEM(tuple.ptr(), i, nb::int_(dims[i]).release().ptr());
  }
  return tuple;
}

Scalar to_scalar(nb::handle object) {
  if (const std::optional<Scalar> number = as_scalar(object)) return *number;
  if (!is_operand(object) || has_axes(object)) {
    fail<TypeError>("expected a number or a 0-d array, not {}", class_name(object));
  }
  const Array array = to_array(object);
  return as_scalar(to_number(array)).value().with_dtype(array.dtype());
}

Index to_slice(nb::handle object) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(object.ptr(), &start, &stop, &step) != 0) throw nb::python_error();
  return slice(start, stop, step);
}

std::int64_t to_byte_count(nb::handle object) {
  if (PyBool_Check(object.ptr()) || PyIndex_Check(object.ptr()) == 0) {
    fail<TypeError>("nbytes must be an integer or None, not {}", class_name(object));
  }
  const std::int64_t count = to_integer<ValueError>(object, "nbytes");
  if (count < 0) fail<ValueError>("nbytes must not be negative, but is {}", count);
  return count;
}

Order to_order(nb::handle object) {
  if (!nb::isinstance<nb::str>(object)) {
    fail<TypeError>("order must be a string, not {}", class_name(object));
  }
  const auto text = nb::cast<std::string_view>(object);
  if (text == "C" || text == "c") return Order::C;
  if (text == "F" || text == "f") return Order::F;
  if (text == "A" || text == "a") return Order::A;
  if (text == "K" || text == "k") return Order::K;
  fail<ValueError>("order must be 'C', 'F', 'A' or 'K', not '{}'", text);
}

Casting to_casting(nb::handle object) {
  // No array has another byte order, so "equiv" allows no more than "no".
  constexpr std::pair<std::string_view, Casting> choices[] = {{"no", Casting::No},
                                                              {"equiv", Casting::No},
                                                              {"safe", Casting::Safe},
                                                              {"same_kind", Casting::SameKind},
                                                              {"unsafe", Casting::Unsafe}};
  return to_choice<Casting>(object, "casting", choices);
}

MemoryKind to_memory_kind(nb::handle object) {
  static constexpr std::pair<std::string_view, MemoryKind> kKinds[] = {
      {"device", MemoryKind::Device}, {"shared", MemoryKind::Shared}, {"host", MemoryKind::Host}};
  return to_choice<MemoryKind>(object, "the kind of memory", kKinds);
}

Device to_device(nb::handle object) {
  if (nb::isinstance<Device>(object)) return nb::cast<Device>(object);
  if (nb::isinstance<nb::str>(object)) return nb::cast<std::string_view>(object);
  fail<TypeError>("device must be a Device or a filter such as 'cpu' or 'cuda:0', not {}",
                  class_name(object));
}

Queue to_queue(nb::handle object) {
  if (nb::isinstance<Queue>(object)) return nb::cast<Queue>(object);
  fail<TypeError>("queue must be a Queue, not {}: make one with Queue(device)", class_name(object));
}

std::vector<Event> to_events(nb::handle object) {
  if (object.is_none()) return {};
  if (nb::isinstance<Event>(object) || holds_array(object) || is_memory(object) ||
      !nb::isinstance<nb::iterable>(object)) {
    return {to_event(object)};
  }
  std::vector<Event> events;
  for (const nb::handle item : object) events.push_back(to_event(item));
  return events;
}

}  // namespace striate::python
