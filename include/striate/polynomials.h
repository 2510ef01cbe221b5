#pragma once

#include <optional>

#include "striate/linalg.h"

/// Polynomials, whose coefficients start with that of the highest power.
namespace striate {

/// The matrix whose columns are `count` powers of a vector.
Array vander(const Array& x, std::int64_t count, bool increasing = false,
             const QueueOptions& options = {});
Array polyval(const Array& coefficients, const Array& x, const QueueOptions& options = {});

/// Whether a fit gives the covariance of its coefficients, and whether the residuals scale that.
enum class FitCovariance : std::uint8_t { None, Unscaled, Scaled };

struct FitOptions {
  /// Singular values below this share of the greatest count as zero.
  std::optional<double> cutoff = {};
  /// One for each point. They multiply the errors before those are squared.
  std::optional<Array> weights = {};
  FitCovariance covariance = FitCovariance::None;
  STRIATE_QUEUE_OPTIONS
};

struct Fit : linalg::LeastSquares {
  std::optional<Array> covariance = {};
};

/// The least-squares polynomial through points. `y` may have a column for each of several fits.
Fit polyfit(const Array& x, const Array& y, std::int64_t degree, const FitOptions& options = {});

}  // namespace striate
