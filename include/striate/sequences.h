#pragma once

#include "striate/creation.h"

/// Sliding sums over sequences, and tapers for spectral analysis.
namespace striate {

/// Which shifts give a result. `Full` has those at which the sequences overlap at all, `Same` as
/// many as the longer one has elements, and `Valid` those at which they overlap wholly.
enum class Overlap : std::uint8_t { Full, Same, Valid };

Array convolve(const Array& a, const Array& v, Overlap overlap = Overlap::Full,
               const QueueOptions& options = {});
/// The sum of `a[n + k] * conj(v[n])` for each shift k.
Array correlate(const Array& a, const Array& v, Overlap overlap = Overlap::Valid,
                const QueueOptions& options = {});

struct TaperOptions {
  std::optional<Device> device = {};
  STRIATE_QUEUE_OPTIONS
};

/// NumPy's windows of `count` samples, in float64.
Array bartlett(double count, const TaperOptions& options = {});
Array blackman(double count, const TaperOptions& options = {});
Array hamming(double count, const TaperOptions& options = {});
Array hanning(double count, const TaperOptions& options = {});
Array kaiser(double count, double beta, const TaperOptions& options = {});

}  // namespace striate
