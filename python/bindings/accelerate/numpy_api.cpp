#include "bindings/accelerate/numpy_api.h"

#include "bindings/array/dtypes.h"
#include "core/layout.h"
#include "core/overlap.h"

namespace striate::python::accelerate {

std::byte* Elements::low() const { return data + layout->low() * itemsize(dtype); }
std::byte* Elements::high() const { return data + (layout->high() + 1) * itemsize(dtype); }

Array Elements::in(std::shared_ptr<runtime::Storage> storage, const void* start) const {
  return {std::move(storage), layout, dtype, data - static_cast<const std::byte*>(start),
          writeable};
}

std::optional<Elements> elements_of(nb::handle host) {
  PyArrayObject* array = numpy_array(host);
  PyArray_Descr* descr = PyArray_DESCR(array);
  if (!PyTypeNum_ISNUMBER(descr->type_num) || PyDataType_METADATA(descr) != nullptr ||
      !PyArray_ISBEHAVED_RO(array) || PyArray_NDIM(array) > kMaxAxes)
    return {};
  const std::optional<DType> dtype = find_dtype(reinterpret_cast<PyObject*>(descr));
  // `long` and `long long` have one size, but their scalars have different types.
  if (!dtype || !scalar_type(*dtype).is(reinterpret_cast<PyObject*>(descr->typeobj))) return {};
  Shape shape;
  Dims strides;
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    if (PyArray_STRIDE(array, axis) % itemsize(*dtype) != 0) return {};
    shape.push_back(PyArray_DIM(array, axis));
    strides.push_back(PyArray_STRIDE(array, axis) / itemsize(*dtype));
  }
  LayoutRef layout = Layout::make(shape, strides);
  const bool writeable = PyArray_ISWRITEABLE(array);
  if (writeable && !layout->dense() && may_overlap_itself(*layout)) return {};
  return Elements{*dtype, std::move(layout), static_cast<std::byte*>(PyArray_DATA(array)),
                  writeable};
}

nb::object numpy_view(const Array& array, std::byte* start, nb::handle base) {
  auto* descr = reinterpret_cast<PyArray_Descr*>(dtype_object(array.dtype()).inc_ref().ptr());
  nb::object view = checked(PyArray_NewFromDescr(
      &PyArray_Type, descr, array.ndim(), array.shape().begin(), array.strides().begin(),
      start + array.offset(), array.writeable() ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (PyArray_SetBaseObject(numpy_array(view), base.inc_ref().ptr()) != 0) throw nb::python_error();
  return view;
}

}  // namespace striate::python::accelerate
