#pragma once

#include <optional>

#include "striate/linalg.h"

/// Polynomials, whose coefficients start with that of the highest power.
namespace striate {

/// The matrix whose columns are `count` powers of a vector.
Array vander(const Array& x, std::int64_t count, bool increasing = false,
             const QueueOptions& options = {});
Array polyval(const Array& coefficients, const Array& x, const QueueOptions& options = {});

/// The polynomial that has these roots and starts with 1, or a square matrix's characteristic one.
/// The result is real if the roots come in conjugate pairs, and the call waits to find that out.
Array poly(const Array& zeros, const QueueOptions& options = {});
/// The eigenvalues of the companion matrix. They are real if the coefficients are, and no root has
/// an imaginary part. The call waits for the device.
Array roots(const Array& coefficients, const QueueOptions& options = {});

Array polyadd(const Array& a, const Array& b, const QueueOptions& options = {});
Array polysub(const Array& a, const Array& b, const QueueOptions& options = {});
/// The product of two polynomials. Leading zeros are dropped from the factors, and the call waits
/// to find them.
Array polymul(const Array& a, const Array& b, const QueueOptions& options = {});

struct PolynomialDivision {
  Array quotient;
  /// The remainder, without the leading coefficients that are within 1e-8 of zero, which `polydiv`
  /// waits to find.
  Array remainder;
};
PolynomialDivision polydiv(const Array& dividend, const Array& divisor,
                           const QueueOptions& options = {});

/// The derivative of this order.
Array polyder(const Array& coefficients, std::int64_t order = 1, const QueueOptions& options = {});
/// Integrates `order` times. There is one constant for each time, or one for all; by default 0.
Array polyint(const Array& coefficients, std::int64_t order = 1,
              const std::optional<Array>& constants = {}, const QueueOptions& options = {});

/// Whether a fit gives the covariance of its coefficients, and whether the residuals scale that.
enum class FitCovariance : std::uint8_t { None, Unscaled, Scaled };

struct FitOptions {
  /// Singular values below this share of the greatest count as zero.
  std::optional<double> cutoff = {};
  /// One weight for each point. The weights multiply the errors before those are squared.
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
