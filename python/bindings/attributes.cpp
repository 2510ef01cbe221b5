#include "casters.h"
#include "core/layout.h"
#include "errors.h"
#include "host.h"
#include "runtime/storage.h"

namespace striate::python {
namespace {

template <auto get>
PyObject* get_attribute(PyObject* self, void* /*closure*/) {
  return guarded([&] {
    const auto of = [](const Array& array) { return nb::cast((array.*get)()).release().ptr(); };
    return is_array(self) ? of(array_of(self)) : of(to_array(self));
  });
}

template <auto get>
constexpr PyGetSetDef attribute(const char* name, const char* doc) {
  return {name, get_attribute<get>, nullptr, doc, nullptr};
}

constinit PyGetSetDef attributes[] = {
    attribute<&Array::dtype>("dtype", "The type of the elements, as NumPy's dtype object."),
    attribute<&Array::shape>("shape", "The length of each axis."),
    attribute<&Array::ndim>("ndim", "The number of axes."),
    attribute<&Array::size>("size", "The number of elements."),
    attribute<&Array::nbytes>("nbytes", "The bytes that a dense copy takes."),
    attribute<&Array::strides>("strides", "The step along each axis, in bytes."),
    attribute<&Array::device>("device", "The device that holds the array."),
    attribute<&Array::memory_kind>("memory_kind", "'device', 'shared' or 'host'."),
    attribute<&Array::event>(
        "event",
        "The end of the work that last wrote the array's memory. Asking starts that work."),
};

nb::tuple flags_of(nb::handle object) {
  const Array array = to_array(object);
  const Flags flags = array.flags();
  const runtime::Storage& storage = *array.storage();
  return nb::make_tuple(
      flags.c_contiguous, flags.f_contiguous, flags.writeable && !is_value(object),
      !storage.owner && array.layout()->dense() && array.nbytes() == storage.bytes);
}

/// What holds the first element, and where. Memory whose address others know may be in several
/// storages, and so counts as one.
nb::tuple location_of(nb::handle object) {
  const Array array = to_array(object);
  const runtime::Storage& storage = *array.storage();
  if (!storage.exposed)
    return nb::make_tuple(reinterpret_cast<std::uintptr_t>(&storage), array.offset());
  return nb::make_tuple(0, reinterpret_cast<std::intptr_t>(storage.memory) + array.offset());
}

}  // namespace

void bind_attributes(nb::module_& module) {
  for (PyGetSetDef& definition : attributes)
    module.attr("ndarray").attr(definition.name) =
        checked(PyDescr_NewGetSet(array_type, &definition));

  module.def("is_value", is_value);
  module.def("location", location_of);
  module.def("flags", flags_of);
  module.def("item", [](nb::handle x) { return to_number(to_array(x)); });
  module.def("to_numpy", [](nb::handle x) { return to_numpy(to_array(x)); });
}

}  // namespace striate::python
