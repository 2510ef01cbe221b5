#include "numerics/linalg/routines.h"

#include <fmt/core.h>

#include <climits>

#include "device/jobs/linear_algebra.h"
#include "numerics/linalg/portable.h"
#include "ops/indexing/indexing.h"
#include "ops/primitives/call.h"
#include "striate/joining.h"
#include "striate/matrices.h"

namespace striate::linalg::routines {
namespace {

using device::Factorisation;
using Kind = Factorisation::Kind;

Array new_status(const Array& a) { return zeros({a.shape()[0]}, {DType::Int32, a.device()}); }

bool on_host(const Array& a) { return ops::device_state_of(a).backend().is_host(); }

Factorisation job_for(Kind kind, const Array& a) {
  return {kind, a.dtype(), static_cast<int>(rows_of(a)), static_cast<int>(columns_of(a)),
          a.shape()[0]};
}

/// Runs the job by the vendor's library, or returns false if the device has no such routine. The
/// status comes first among the operands.
bool by_vendor(Factorisation job, const std::vector<primitives::Use>& operands) {
  for (const primitives::Use& use : operands) job.strides.push_back(use.array.nbytes() / job.batch);
  std::optional<device::Routine> routine =
      ops::device_state_of(operands[0].array).backend().prepare_factorisation(job);
  if (routine) primitives::call("factorisation", std::move(*routine), operands);
  return routine.has_value();
}

/// As `by_vendor`, for a routine that writes `result`, cannot fail on any values, and is not waited
/// for. If the library refuses an argument, LAPACK's error is thrown as the routine runs. A device
/// leaves a negative status instead, and then reading the result raises the error.
bool by_vendor_unawaited(const Factorisation& job, const Array& result,
                         std::vector<primitives::Use> operands) {
  const Array status = new_rows(result, 1, DType::Int32);
  operands.insert(operands.begin(), {status, true});
  if (!by_vendor(job, operands)) return false;
  if (on_host(result)) return true;
  const Array accepted = ops::checked(status, 0, std::int64_t{INT_MAX} + 1, [](std::int64_t info) {
    return std::make_exception_ptr(
        DeviceError(fmt::format("the device's solver refused argument {} of a routine", -info)));
  });
  const Array corner = result(all, 0, slice(0, 1));
  where(accepted < 0, NAN, corner, {.out = corner});
  return true;
}

/// LAPACK gives a real matrix's pair of conjugate vectors as two columns: a real part and an
/// imaginary one.
Array join_pairs(const Array& values, const Array& packed) {
  const Array side = imag(values)(all, newaxis);
  return ops::from_parts(where(side < 0, roll(packed, {1}, {2}), packed),
                         where(side > 0, roll(packed, {-1}, {2}), where(side < 0, -packed, 0)));
}

}  // namespace

Array lu(const Array& a) {
  Array pivots = new_rows(a, shorter_side(a), DType::Int32);
  if (a.size() == 0) return pivots;
  const auto count = [](const Array& mask) {
    return sum(mask, {.axis = {1, 2}, .keepdims = true});
  };
  const std::optional<Array> not_finite =
      on_host(a) ? std::nullopt : std::optional(count(~isfinite(a)));
  if (!by_vendor_unawaited(job_for(Kind::Lu, a), a, {{a, true}, {pivots, true}})) {
    portable::lu(a, pivots);
  } else if (not_finite) {
    // cuSOLVER turns a multiplier that is NaN into 0, and would give finite factors. No such
    // multiplier has arisen if every element that was not finite has ended as an infinite pivot.
    const Array infinite_pivots = count(isinf(main_diagonal(a))(all, newaxis));
    where((*not_finite > 0) &
              ((*not_finite != infinite_pivots) | (count(~isfinite(a)) != infinite_pivots)),
          NAN, a, {.out = a});
    clip(pivots, 1, rows_of(a), {.out = pivots});
  }
  return pivots;
}

void lu_solve(const Array& a, const Array& pivots, const Array& b, bool transposed) {
  if (b.size() == 0) return;
  Factorisation job = job_for(Kind::LuSolve, b);
  job.transposed = transposed;
  if (by_vendor_unawaited(job, b, {{a}, {pivots}, {b, true}})) return;
  using enum portable::Triangle;
  if (transposed) {
    portable::solve_triangular(matrix_transpose(a), Lower, b);
    portable::solve_triangular(matrix_transpose(a), UnitUpper, b);
    portable::swap_rows(b, pivots, true);
  } else {
    portable::swap_rows(b, pivots);
    portable::solve_triangular(a, UnitLower, b);
    portable::solve_triangular(a, Upper, b);
  }
}

Array cholesky(const Array& a) {
  Array status = new_status(a);
  if (a.size() > 0 && !by_vendor(job_for(Kind::Cholesky, a), {{status, true}, {a, true}}))
    portable::cholesky(a, status);
  return status;
}

Array qr(const Array& a) {
  Array scales = new_rows(a, shorter_side(a), a.dtype());
  if (a.size() == 0) return scales;
  if (!by_vendor_unawaited(job_for(Kind::Qr, a), a, {{a, true}, {scales, true}})) {
    portable::qr(a, scales);
  } else if (!on_host(a)) {
    // cuSOLVER may pass over a column that has only NaN to clear, and leave R finite.
    const Array skipped = anywhere(isnan(tril(a, -1)));
    where(skipped, NAN, a, {.out = a});
    where(skipped(all, 0), NAN, scales, {.out = scales});
  }
  return scales;
}

Array form_q(const Array& a, const Array& scales, std::int64_t columns) {
  Array q = identity_stack(a, rows_of(a), columns);
  if (a.size() == 0) return q;
  const Index reflectors = slice(0, shorter_side(a));
  q(all, all, reflectors) = a(all, all, reflectors);
  Factorisation job = job_for(Kind::FormQ, q);
  job.reflectors = static_cast<int>(shorter_side(a));
  if (by_vendor_unawaited(job, q, {{q, true}, {scales}})) return q;
  q = identity_stack(a, rows_of(a), columns);
  portable::reflect(a, scales, q, false);
  return q;
}

Spectrum eigh(const Array& a, bool vectors) {
  Spectrum result{new_status(a), new_rows(a, rows_of(a), real_type(a.dtype())), {a}};
  Factorisation job = job_for(Kind::Eigh, a);
  job.vectors = vectors;
  if (a.size() == 0 || by_vendor(job, {{result.status, true}, {a, true}, {result.values, true}}))
    return result;
  return portable::eigh(a, vectors);
}

Spectrum svd(const Array& a, bool vectors, bool full) {
  if (is_tall(a)) return tall_svd(a, vectors, full);
  const std::int64_t m = vectors ? rows_of(a) : 1;
  const std::int64_t n = vectors ? columns_of(a) : 1;
  const auto make = a.size() == 0 ? identity_stack : new_stack;
  const Array u = make(a, m, full ? m : n);
  const Array vh = make(a, n, n);
  Spectrum result{new_status(a), new_rows(a, columns_of(a), real_type(a.dtype())), {u, vh}};
  Factorisation job = job_for(Kind::Svd, a);
  job.vectors = vectors;
  job.full = full;
  if (a.size() == 0 ||
      by_vendor(job,
                {{result.status, true}, {a, true}, {result.values, true}, {u, true}, {vh, true}}))
    return result;
  return portable::svd(a, vectors, full);
}

Spectrum eig(const Array& a, bool vectors) {
  const std::int64_t n = vectors ? rows_of(a) : 1;
  Spectrum result{
      new_status(a), new_rows(a, rows_of(a), complex_type(a.dtype())), {new_stack(a, n, n)}};
  Factorisation job = job_for(Kind::Eig, a);
  job.vectors = vectors;
  if (a.size() > 0 &&
      !by_vendor(
          job,
          {{result.status, true}, {a, true}, {result.values, true}, {result.vectors[0], true}})) {
    const Array copied = astype(a.to_device(Device("cpu")), promote(a.dtype(), DType::Float64));
    const Spectrum found = eig(Problem("eig", copied).stack(copied), vectors);
    result = {found.status, astype(found.values, complex_type(a.dtype())).to_device(a.device())};
    if (vectors)
      result.vectors = {astype(found.vectors[0], complex_type(a.dtype())).to_device(a.device())};
  } else if (vectors && !is_complex(a.dtype())) {
    result.vectors[0] = join_pairs(result.values, result.vectors[0]);
  }
  return result;
}

}  // namespace striate::linalg::routines
