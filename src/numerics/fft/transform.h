#pragma once

#include <optional>

#include "device/jobs/fourier.h"
#include "striate/array.h"

/// What lies between the public functions and the two ways to compute them: a vendor's library, and
/// the portable kernels.
namespace striate::fft {

using Kind = device::Fourier::Kind;

/// What divides a result: nothing, the square root of the number of points, or that number.
enum class Scaling : std::uint8_t { None, Root, Full };

/// A transform along some axes. In a real transform, the last of them is the halved axis.
struct Transform {
  Kind kind;
  /// Float32 or Float64.
  DType precision;
  Scaling scaling;
  Dims axes;
  Shape lengths;
  /// How the result's axes should nest in memory, outermost first.
  Dims order;

  /// The shape that an input of this shape is cropped or padded to, and the shape of its result.
  Shape input_shape(Shape shape) const;
  Shape output_shape(Shape shape) const;
  DType input_dtype() const;
  DType output_dtype() const;
  double scale() const;
  /// The transform along the axes at these positions of `axes`. It is complex unless it ends with
  /// the halved axis.
  Transform part(const Dims& positions) const;
};

/// A new array. The input may have any shape, strides and dtype, and an axis may repeat: as in
/// NumPy, `ToReal` goes from the first axis to the last, and the other kinds from the last.
Array transform(const Array& x, const Transform& job);

// For the next two functions, x is not empty, the axes differ and each length is at least 2.

/// By the device's own library, if it has a routine for the job.
std::optional<Array> transform_by_library(const Array& x, const Transform& job);
/// Along one axis, by the portable kernels.
Array transform_by_kernels(const Array& x, const Transform& job);

/// The part of x that lies within the shape.
Array cropped(const Array& x, const Shape& shape);
/// A lazy copy, cropped or padded with zeros, and with its axes nested in `order`. Only a complex
/// copy may be scaled.
Array staged(const Array& x, const Shape& shape, DType dtype, const Dims& order, double scale = 1);
/// A view of the elements from `first` to `end` along an axis.
Array between(const Array& x, std::int64_t axis, std::int64_t first, std::int64_t end);

}  // namespace striate::fft
