// Sums, products, quotients, calculus and roots of polynomials.

#include "core/error.h"
#include "ops/formulas.h"
#include "ops/recording/record.h"
#include "striate/editing.h"
#include "striate/elementwise.h"
#include "striate/joining.h"
#include "striate/matrices.h"
#include "striate/polynomials.h"
#include "striate/sequences.h"
#include "striate/sorting.h"
#include "striate/views.h"

namespace striate {
namespace {

/// NumPy drops a remainder's leading coefficients up to this size.
constexpr double kNegligible = 1e-8;

/// A single number counts as a polynomial of degree 0.
Array with_an_axis(const Array& x) { return x.ndim() == 0 ? x(newaxis) : x; }

Array vector_of(std::string_view operation, const Array& x) {
  if (x.ndim() > 1) {
    fail<ValueError>("{}: a polynomial has one axis, but the shape is {}", operation,
                     to_string(x.shape()));
  }
  return with_an_axis(x);
}

CreateOptions like(const Array& x) { return {.dtype = x.dtype(), .device = x.device()}; }

/// The same polynomial with at least as many coefficients as the other.
Array lengthened(const Array& p, const Array& other) {
  const std::int64_t missing = other.shape()[0] - p.shape()[0];
  return missing > 0 ? concat(std::array{zeros({missing}, like(p)), p}) : p;
}

/// The zero polynomial keeps one coefficient.
Array without_leading_zeros(const Array& p) {
  const Array trimmed = trim_zeros(p, {.back = false});
  return trimmed.size() > 0 ? trimmed : zeros({1}, like(p));
}

Array countdown(std::int64_t first, const Array& beside) {
  return arange(first, 0, -1, {.device = beside.device()});
}

void require_order(std::string_view operation, std::int64_t order) {
  if (order < 0) fail<ValueError>("{}: the order must be at least 0, not {}", operation, order);
}

Array from_roots(const Array& roots) {
  const Array one = ones({}, like(roots));
  Array product = one(newaxis);
  for (std::int64_t i = 0; i < roots.size(); ++i)
    product = convolve(product, stack(std::array{one, -roots(i)}));
  return product;
}

/// The roots of a polynomial whose first coefficient is not zero.
Array companion_eigenvalues(const Array& p) {
  const std::int64_t degree = p.size() - 1;
  const Array companion = eye(degree, degree, -1, like(p));
  companion(0) = -p(slice(1, {})) / p(0);
  const Array values = linalg::eigvals(companion);
  return is_complex(p.dtype()) || ops::holds(any(imag(values) != 0)) ? values : real(values);
}

PolynomialDivision long_division(const Array& dividend, const Array& divisor) {
  const DType dtype = promote(dividend.dtype(), divisor.dtype());
  const std::int64_t steps = dividend.size() - divisor.size() + 1;
  const Array scale = 1.0 / divisor(0);
  const Array rest = astype(dividend, dtype);
  const Array quotient = zeros({std::max<std::int64_t>(steps, 1)}, like(rest));
  for (std::int64_t k = 0; k < steps; ++k) {
    const Array term = scale * rest(k);
    const Array window = rest(slice(k, k + divisor.size()));
    quotient(k) = term;
    window.assign(window - term * divisor);
  }
  // The comparison is negated so that NaN is kept.
  const std::int64_t kept = trim_zeros(~(abs(rest) <= kNegligible), {.back = false}).size();
  return {quotient, rest(slice(-std::max<std::int64_t>(kept, 1), {}))};
}

}  // namespace

Array poly(const Array& zeros, const QueueOptions& options) {
  return ordered(options, [&] {
    const bool square = zeros.ndim() == 2 && zeros.shape()[0] == zeros.shape()[1];
    if (zeros.ndim() > 1 && (!square || zeros.size() == 0)) {
      fail<ValueError>("poly: needs a vector or a square matrix that is not empty, not shape {}",
                       to_string(zeros.shape()));
    }
    if (zeros.size() == 0) return ones({}, {.device = zeros.device()});
    Array values = square ? linalg::eigvals(zeros) : with_an_axis(zeros);
    if (!is_complex(values.dtype()) && values.dtype() != DType::Float32)
      values = astype(values, DType::Float64);
    const Array product = from_roots(values);
    const bool is_real =
        !is_complex(zeros.dtype()) || ops::holds(all(sort(values) == sort(conj(values))));
    return is_real ? copy(real(product)) : product;
  });
}

Array roots(const Array& coefficients, const QueueOptions& options) {
  return ordered(options, [&] {
    const Array leading = trim_zeros(vector_of("roots", coefficients), {.back = false});
    const Array p = trim_zeros(leading, {.front = false});
    // Each trailing zero is a root at 0.
    const Shape at_origin{leading.size() - p.size()};
    if (p.size() <= 1) return zeros(at_origin, {.device = p.device()});
    const bool exact = !is_float(p.dtype()) && !is_complex(p.dtype());
    const Array others = companion_eigenvalues(exact ? astype(p, DType::Float64) : p);
    return concat(std::array{others, zeros(at_origin, like(others))});
  });
}

Array polyadd(const Array& a, const Array& b, const QueueOptions& options) {
  return ordered(options, [&] {
    const Array p = with_an_axis(a);
    const Array q = with_an_axis(b);
    return lengthened(p, q) + lengthened(q, p);
  });
}

Array polysub(const Array& a, const Array& b, const QueueOptions& options) {
  return ordered(options, [&] {
    const Array p = with_an_axis(a);
    const Array q = with_an_axis(b);
    return lengthened(p, q) - lengthened(q, p);
  });
}

Array polymul(const Array& a, const Array& b, const QueueOptions& options) {
  return ordered(options, [&] {
    return convolve(without_leading_zeros(vector_of("polymul", a)),
                    without_leading_zeros(vector_of("polymul", b)));
  });
}

PolynomialDivision polydiv(const Array& dividend, const Array& divisor,
                           const QueueOptions& options) {
  if (dividend.size() == 0 || divisor.size() == 0)
    fail<IndexError>("polydiv: a polynomial needs at least one coefficient, but one is empty");
  std::optional<PolynomialDivision> division;
  ordered(options, [&] {
    // Adding 0.0 makes floats of integers.
    division =
        long_division(vector_of("polydiv", dividend) + 0.0, vector_of("polydiv", divisor) + 0.0);
    return division->quotient;
  });
  return *division;
}

Array polyder(const Array& coefficients, std::int64_t order, const QueueOptions& options) {
  require_order("polyder", order);
  if (coefficients.ndim() == 0) fail<TypeError>("polyder: the coefficients need an axis");
  return ordered(options, [&] {
    Array p = coefficients;
    // The first step decides the dtype, and later steps do not change an empty polynomial.
    for (std::int64_t i = 0; i < order && (i == 0 || p.size() > 0); ++i)
      p = p(slice(0, -1)) * countdown(p.shape()[0] - 1, p);
    return p;
  });
}

Array polyint(const Array& coefficients, std::int64_t order, const std::optional<Array>& constants,
              const QueueOptions& options) {
  require_order("polyint", order);
  if (coefficients.ndim() == 0 && order > 0)
    fail<TypeError>("polyint: the coefficients need an axis");
  return ordered(options, [&] {
    const CreateOptions doubles{.device = coefficients.device()};
    Array each = constants ? vector_of("polyint", *constants) : zeros({order}, doubles);
    if (each.size() == 1 && order > 1) each = each * ones({order}, doubles);
    if (each.size() < order) {
      fail<ValueError>("polyint: needs one constant or at least {}, not {}", order, each.size());
    }
    Array p = coefficients;
    for (std::int64_t i = 0; i < order; ++i)
      p = concat(std::array{p / countdown(p.shape()[0], p), each(slice(i, i + 1))});
    return p;
  });
}

}  // namespace striate
