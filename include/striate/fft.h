#pragma once

#include <optional>

#include "striate/array.h"
#include "striate/creation.h"

/// Discrete Fourier transforms, with the conventions of `numpy.fft`. They work in single precision
/// on float16, float32 and complex64, and in double precision on the other dtypes.
namespace striate::fft {

/// Which direction of the transform is divided by the number of points. `Ortho` divides both by the
/// square root of that number.
enum class Norm : std::uint8_t { Backward, Ortho, Forward };

struct Options {
  /// The number of points. The input is cropped, or padded with zeros, to fit.
  std::optional<std::int64_t> n = {};
  std::int64_t axis = -1;
  Norm norm = Norm::Backward;
  std::optional<Array> out = {};
  STRIATE_QUEUE_OPTIONS
};
Array fft(const Array& x, const Options& options = {});
Array ifft(const Array& x, const Options& options = {});
/// From n real points to the first n / 2 + 1 terms, and back. By default n is even on the way back,
/// which ignores the imaginary parts of the terms that are real by symmetry.
Array rfft(const Array& x, const Options& options = {});
Array irfft(const Array& x, const Options& options = {});
/// From half of a Hermitian signal to its real spectrum, and back.
Array hfft(const Array& x, const Options& options = {});
Array ihfft(const Array& x, const Options& options = {});

struct AxesOptions {
  /// The number of points along each of the axes, where -1 is the input's extent.
  std::optional<Shape> s = {};
  /// The axes to transform. For `fft2` and its kin the default is the last two. For the others it
  /// is as many last axes as `s` has entries, or else all.
  std::optional<Dims> axes = {};
  Norm norm = Norm::Backward;
  std::optional<Array> out = {};
  STRIATE_QUEUE_OPTIONS
};
Array fftn(const Array& x, const AxesOptions& options = {});
Array ifftn(const Array& x, const AxesOptions& options = {});
Array fft2(const Array& x, const AxesOptions& options = {});
Array ifft2(const Array& x, const AxesOptions& options = {});
/// Real transforms over several axes. The last of the axes is the one that is halved.
Array rfftn(const Array& x, const AxesOptions& options = {});
Array irfftn(const Array& x, const AxesOptions& options = {});
Array rfft2(const Array& x, const AxesOptions& options = {});
Array irfft2(const Array& x, const AxesOptions& options = {});

struct FrequencyOptions {
  /// A real floating dtype.
  std::optional<DType> dtype = {};
  std::optional<Device> device = {};
  STRIATE_QUEUE_OPTIONS
};
/// The frequency of each term of `fft` or `rfft`, for n points that lie `spacing` apart.
Array fftfreq(std::int64_t n, const Operand& spacing = 1.0, const FrequencyOptions& options = {});
Array rfftfreq(std::int64_t n, const Operand& spacing = 1.0, const FrequencyOptions& options = {});

/// Moves the term of zero frequency to the middle of the given axes, or of all, and back.
Array fftshift(const Array& x, const std::optional<Dims>& axes = {},
               const QueueOptions& options = {});
Array ifftshift(const Array& x, const std::optional<Dims>& axes = {},
                const QueueOptions& options = {});

}  // namespace striate::fft
