#include "bindings/array/compounds.h"

#include <memory>

#include "bindings/casters.h"
#include "core/error.h"
#include "core/layout.h"
#include "striate/memory.h"

namespace striate::python {
namespace {

// These references are held for the life of the process.
nb::handle compounds_module;
nb::handle compound_memory_type;
nb::handle union_type;

void register_compounds(nb::handle module) {
  compounds_module = module.inc_ref();
  compound_array_type =
      reinterpret_cast<PyTypeObject*>(nb::getattr(module, "CompoundArray").release().ptr());
  compound_memory_type = nb::getattr(module, "CompoundMemory").release();
  union_type = nb::getattr(module, "Union").release();
}

nb::object memory_as(const Memory& memory, nb::handle type) {
  nb::object result = nb::inst_alloc(type);
  std::construct_at(nb::inst_ptr<Memory>(result), memory);
  nb::inst_mark_ready(result);
  return result;
}

/// Views `bytes` as numbers. The last axis holds the bytes of each number. Returns null if the
/// numbers are not aligned.
std::optional<Array> numbers_in(const Array& bytes, DType dtype) {
  const int size = itemsize(dtype);
  const bool empty = bytes.size() == 0;
  if (!empty && bytes.offset() % size != 0) return {};
  Shape shape;
  Dims strides;
  for (int axis = 0; axis < bytes.ndim() - 1; ++axis) {
    const std::int64_t stride = bytes.layout()->strides()[axis];
    if (!empty && bytes.shape()[axis] > 1 && stride % size != 0) return {};
    shape.push_back(bytes.shape()[axis]);
    strides.push_back(stride / size);
  }
  return Array(bytes.storage(), Layout::make(shape, strides), dtype, empty ? 0 : bytes.offset(),
               bytes.writeable());
}

/// The reverse of `numbers_in`.
Array bytes_in(const Array& numbers) {
  Shape shape = numbers.shape();
  Dims strides = numbers.strides();
  shape.push_back(itemsize(numbers.dtype()));
  strides.push_back(1);
  return {numbers.storage(), Layout::make(shape, strides), DType::UInt8, numbers.offset(),
          numbers.writeable()};
}

/// The element type of an array that is made from `object`, or None if that type is a plain dtype.
nb::object compound_type(nb::handle object, nb::handle dtype) {
  if (!dtype.is_none()) return find_compound_type(dtype);
  if (is_compound(object) || is_numpy_record(object)) return object.attr("dtype");
  return nb::none();
}

}  // namespace

nb::handle compounds() { return compounds_module; }

bool is_compound(nb::handle object) {
  return Py_IS_TYPE(object.ptr(), compound_array_type) || object.type().is(compound_memory_type);
}

bool is_numpy_record(nb::handle object) {
  return is_numpy_data(object) && !object.attr("dtype").attr("names").is_none();
}

nb::object find_compound_type(nb::handle dtype) {
  if (dtype.is_none() || PyType_Check(dtype.ptr())) return nb::none();
  if (dtype.type().is(union_type)) return nb::borrow(dtype);
  nb::object named = numpy().attr("dtype")(dtype);
  return named.attr("names").is_none() ? nb::none() : named;
}

void refuse_compound(nb::handle object, const char* operation) {
  if (!is_compound(object)) return;
  const nb::object dtype = object.attr("dtype");
  fail<TypeError>("{}: elements of {} cannot be shared: take an aligned field, or use to_numpy",
                  operation, nb::str(dtype).c_str());
}

void bind_compounds(nb::module_& module) {
  module.def("register_compounds", register_compounds);
  module.def("compound_type", compound_type);
  module.def("is_compound", is_compound);
  module.def("bytes_in", bytes_in);
  module.def("memory_as", memory_as);
  module.def("array_as", [](nb::handle x, nb::handle type) {
    nb::object result = wrap_as(viewable(x), type);
    if (is_array(x)) object_of(result).base = Py_XNewRef(object_of(x).base);
    return result;
  });
  module.def("numbers_in", [](const Array& bytes, DType dtype) {
    std::optional<Array> numbers = numbers_in(bytes, dtype);
    return numbers ? wrap(std::move(*numbers)) : nb::none();
  });
}

}  // namespace striate::python
