// Cuts a transform into the pieces that a library or the kernels can take.

#include "numerics/fft/transform.h"

#include <bit>
#include <cmath>

#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/views.h"

namespace striate::fft {
namespace {

bool is_real(Kind kind) { return kind == Kind::FromReal || kind == Kind::ToReal; }

Shape with_lengths(const Transform& job, Shape shape, bool halved) {
  for (int i = 0; i < job.axes.size(); ++i) shape[job.axes[i]] = job.lengths[i];
  if (halved) shape[job.axes.back()] = job.lengths.back() / 2 + 1;
  return shape;
}

/// A real view of a complex array, with a last axis for the two parts.
Array parts_of(const Array& z) {
  const Array re = real(squeeze(z));
  Shape shape = re.shape();
  Dims strides = re.layout()->strides();
  shape.push_back(2);
  strides.push_back(1);
  return ops::view(re, shape, strides);
}

/// Calls `apply` on parts of the job with up to `most` axes each, in the order that the kind needs.
template <class Apply>
Array by_parts(Array x, const Transform& job, int most, const Apply& apply) {
  if (job.axes.size() <= most) return apply(x, job);
  std::vector<Transform> parts;
  for (int end = job.axes.size(); end > 0; end -= most) {
    Dims positions;
    for (int i = std::max(end - most, 0); i < end; ++i) positions.push_back(i);
    parts.push_back(job.part(positions));
  }
  if (job.kind == Kind::ToReal) std::rotate(parts.begin(), parts.begin() + 1, parts.end());
  for (const Transform& part : parts) x = apply(x, part);
  return x;
}

Array along_long_axes(const Array& x, const Transform& job) {
  return by_parts(x, job, device::Fourier::kMostAxes, [](const Array& y, const Transform& part) {
    std::optional<Array> result = transform_by_library(y, part);
    return result ? std::move(*result) : by_parts(y, part, 1, transform_by_kernels);
  });
}

Array along_distinct_axes(const Array& given, const Transform& job) {
  const Shape shape = job.output_shape(given.shape());
  if (given.size() == 0) return staged(real(given), shape, job.output_dtype(), job.order);
  const Array x = cropped(given, job.input_shape(given.shape()));

  // The axes commute, so they go in the order of memory. One point is its own transform.
  const int halved = is_real(job.kind) ? job.axes.size() - 1 : -1;
  Dims positions;
  for (const std::int64_t axis : job.order) {
    const auto i = std::ranges::find(job.axes, axis) - job.axes.begin();
    if (i < job.axes.size() && i != halved && job.lengths[i] > 1) positions.push_back(i);
  }
  if (halved >= 0 && job.lengths[halved] > 1) positions.push_back(halved);

  Array y = positions.empty() ? x : along_long_axes(x, job.part(positions));
  if (!positions.empty() && y.dtype() == job.output_dtype()) return y;
  return staged(job.kind == Kind::ToReal ? real(y) : y, shape, job.output_dtype(), job.order);
}

}  // namespace

Shape Transform::input_shape(Shape shape) const {
  return with_lengths(*this, std::move(shape), kind == Kind::ToReal);
}

Shape Transform::output_shape(Shape shape) const {
  return with_lengths(*this, std::move(shape), kind == Kind::FromReal);
}

DType Transform::input_dtype() const {
  return kind == Kind::FromReal ? precision : promote(precision, DType::Complex64);
}

DType Transform::output_dtype() const {
  return kind == Kind::ToReal ? precision : promote(precision, DType::Complex64);
}

double Transform::scale() const {
  if (scaling == Scaling::None) return 1;
  const auto points = static_cast<double>(element_count(lengths));
  return 1 / (scaling == Scaling::Root ? std::sqrt(points) : points);
}

Transform Transform::part(const Dims& positions) const {
  Transform result{kind, precision, scaling, take(axes, positions), take(lengths, positions),
                   order};
  if (is_real(kind) && positions.back() != axes.size() - 1)
    result.kind = kind == Kind::FromReal ? Kind::Forward : Kind::Inverse;
  return result;
}

Array transform(const Array& x, const Transform& job) {
  const int count = job.axes.size();
  if (std::popcount(to_mask(job.axes)) == count) return along_distinct_axes(x, job);
  Array result = x;
  for (int i = 0; i < count; ++i)
    result = along_distinct_axes(result, job.part({job.kind == Kind::ToReal ? i : count - 1 - i}));
  return result;
}

Array cropped(const Array& x, const Shape& shape) {
  Shape common = x.shape();
  for (int axis = 0; axis < x.ndim(); ++axis) common[axis] = std::min(common[axis], shape[axis]);
  return common == x.shape() ? x : ops::view(x, common, x.layout()->strides());
}

Array staged(const Array& x, const Shape& shape, DType dtype, const Dims& order, double scale) {
  Array result = make_array(ops::device_state_of(x), Layout::packed(shape, order), dtype);
  Array rest = result;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const std::int64_t extent = x.shape()[axis];
    if (extent >= shape[axis]) continue;
    ops::record_copy(0, between(rest, axis, extent, shape[axis]));
    rest = between(rest, axis, 0, extent);
  }
  const Array source = cropped(x, shape);
  if (scale == 1) {
    ops::record_copy(source, rest);
  } else {
    // A complex product would spread a NaN from an imaginary part that is to be ignored.
    multiply(parts_of(asarray(source, {.dtype = dtype})), scale, {.out = parts_of(rest)});
  }
  return result;
}

Array between(const Array& x, std::int64_t axis, std::int64_t first, std::int64_t end) {
  Shape shape = x.shape();
  shape[axis] = end - first;
  const Dims& strides = x.layout()->strides();
  return ops::view(x, shape, strides, first * strides[axis]);
}

}  // namespace striate::fft
