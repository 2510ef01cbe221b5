// QR by Householder's reflections, stored as LAPACK stores them.

#include "numerics/linalg/job_group.h"

namespace striate::linalg::portable {
namespace {

/// One `JobGroup` factorises this many columns. Then each later column is a job of its own.
constexpr std::int64_t kPanel = 16;

/// Multiplies x by `1 - scale v v'`, where v is 0 above row j and 1 in it.
void apply_reflector(const JobGroup& group, const View& v, const Val& j, const Val& scale,
                     const View& x) {
  const auto element = [&](const Val& i) { return where(i == j, 1, v(i)); };
  Var part = zero_of(x.dtype());
  group.each(j, x.shape(0), [&](Val i) { part += conj(element(i)) * x(i); });
  const Val step = scale * group.reduce(part);
  group.each(j, x.shape(0), [&](Val i) { x(i) -= step * element(i); });
  group.meet();
}

/// Turns a column into the reflector that clears it below row j, and gives its scale. It works in
/// units of the largest element, so that nothing overflows or underflows.
Val make_reflector(const JobGroup& group, const View& x, const Val& j) {
  const Val head = x(j);
  Var most = zero_of(real_type(x.dtype()));
  group.each(j + 1, x.shape(0), [&](Val i) { most = maximum(most, abs(x(i))); });
  const Val below = group.reduce(most, Op::Maximum);
  const Val needed = below != 0 || imag(head) != 0;
  const Val unit = maximum(below, abs(head));
  Var squares = zero_of(unit.dtype());
  group.each(j, x.shape(0), [&](Val i) { squares += squared(divided(x(i), unit)); });
  const Val image = -copysign(sqrt(group.reduce(squares)), real(head));
  const Val gap = divided(head, unit) - image;
  group.meet();
  if_(needed, [&] {
    group.each(j, x.shape(0),
               [&](Val i) { x(i) = where(i == j, image * unit, divided(x(i), unit) / gap); });
  });
  group.meet();
  return where(needed, divided(-gap, image), 0);
}

void qr_panel(Item item, View stack, View scales) {
  const JobGroup group(item);
  const View a = stack(group.job());
  for_(scales.shape(1), [&](Val j) {
    const Val scale = make_reflector(group, a(all, j), j);
    group.once([&] { scales(group.job(), j) = scale; });
    for_(j + 1, a.shape(1),
         [&](Val column) { apply_reflector(group, a(all, j), j, conj(scale), a(all, column)); });
  });
}

void reflect_column(Item item, View a, View scales, View c, Val adjoint) {
  const JobGroup group(item);
  const Val matrix = floor_divide(group.job(), c.shape(2));
  const View x = c(matrix, all, group.job() - matrix * c.shape(2));
  for_(scales.shape(1), [&](Val step) {
    const Val j = where(adjoint, step, scales.shape(1) - 1 - step);
    const Val scale = scales(matrix, j);
    apply_reflector(group, a(matrix, all, j), j, where(adjoint, conj(scale), scale), x);
  });
}

}  // namespace

void reflect(const Array& a, const Array& scales, const Array& c, bool adjoint) {
  JobGroup::launch(kernel_of<reflect_column>("reflect"), c.shape()[0] * columns_of(c), rows_of(c),
                   a, scales, c, adjoint);
}

void qr(const Array& a, const Array& scales) {
  for (std::int64_t j = 0; j < shorter_side(a); j += kPanel) {
    const Index columns = slice(j, j + kPanel);
    const Array panel = a(all, slice(j, {}), columns);
    JobGroup::launch(kernel_of<qr_panel>("qr"), a.shape()[0], rows_of(panel), panel,
                     scales(all, columns));
    reflect(panel, scales(all, columns), a(all, slice(j, {}), slice(j + kPanel, {})), true);
  }
}

}  // namespace striate::linalg::portable
