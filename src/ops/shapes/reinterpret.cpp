// Views that give an array's memory another dtype or other strides.

#include "core/error.h"
#include "core/overlap.h"
#include "ops/recording/record.h"
#include "striate/views.h"

namespace striate {

Array ops::from_parts(const Array& re, const Array& im) {
  Array result = make_array(device_state_of(re), Layout::c_order(re.shape()),
                            promote(re.dtype(), DType::Complex64));
  real(result) = re;
  imag(result) = im;
  return result;
}

Array reinterpret(const Array& array, DType dtype) {
  require_dtype(ops::device_state_of(array), dtype);
  const int from = itemsize(array.dtype());
  const int to = itemsize(dtype);
  Shape shape = array.shape();
  Dims strides = array.strides();
  if (from != to) {
    const bool packed =
        !shape.empty() && (shape.back() == 1 || array.size() == 0 || strides.back() == from);
    if (!packed || shape.back() * from % to != 0) {
      fail<ValueError>(
          "view: from {} to {}, the last axis of shape {} must be contiguous and hold whole "
          "elements",
          name(array.dtype()), name(dtype), to_string(shape));
    }
    shape.back() = shape.back() * from / to;
    strides.back() = to;
  }
  bool aligned = array.offset() % to == 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    aligned &= shape[axis] == 1 || strides[axis] % to == 0;
    strides[axis] /= to;
  }
  if (!aligned && array.size() > 0)
    fail<ValueError>("view: the elements would not be aligned for {}; copy the array first",
                     name(dtype));
  return {array.storage(), Layout::make(shape, strides), dtype, aligned ? array.offset() : 0,
          array.writeable()};
}

Array as_strided(const Array& array, const Shape& shape, const Dims& strides, bool writeable) {
  if (shape.size() != strides.size())
    fail<ValueError>("as_strided: the strides {} do not match the shape {}", to_string(strides),
                     to_string(shape));
  const int size = itemsize(array.dtype());
  const bool has_elements = element_count(shape) > 0;
  __int128 low = array.offset();
  __int128 high = low + size;
  Dims steps;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] % size != 0)
      fail<ValueError>("as_strided: the strides {} are not multiples of {} bytes",
                       to_string(strides), size);
    (strides[axis] < 0 ? low : high) += __int128{strides[axis]} * (shape[axis] - 1);
    steps.push_back(has_elements ? strides[axis] / size : 0);
  }
  const runtime::Storage& storage = *array.storage();
  if (has_elements && (array.size() == 0 || low < storage.padding || high > storage.bytes)) {
    fail<ValueError>(
        "as_strided: shape {} with strides {} reaches outside the {} bytes of the array's memory",
        to_string(shape), to_string(strides), storage.bytes - storage.padding);
  }
  LayoutRef layout = Layout::make(shape, steps);
  writeable = writeable && array.writeable() && !may_overlap_itself(*layout);
  return {array.storage(), std::move(layout), array.dtype(), array.offset(), writeable};
}

}  // namespace striate
