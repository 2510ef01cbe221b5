// Reduces every transform along one axis to forward complex ones of smooth lengths.

#include "numerics/fft/passes.h"
#include "numerics/fft/roots.h"
#include "numerics/fft/transform.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/views.h"

namespace striate::fft {
namespace {

void generate_product(KernelWriter& writer) {
  const Numbers from{writer.array(0).id, writer.word(0), writer.word(1)};
  const Numbers to{writer.array(1).id, writer.word(2), writer.word(3)};
  const Numbers factors{writer.array(2).id, writer.integer(0), writer.integer(1)};
  for_places(writer, 5, [&](const Sweep::Run& run, const Lanes& lanes) {
    const Value inside = run.position + lanes.column() * run.position_step < writer.word(4);
    const Complex x = lanes.load(from, run.from, run.from_step, inside);
    const Complex factor = lanes.load(factors, run.position * 2, run.position_step * 2);
    lanes.store(to, run.to, run.to_step, x * factor);
  });
}

/// Multiplies each sequence, cropped or padded with zeros, by one packed sequence of factors.
void store_product(const Signal& from, const Signal& factors, const Signal& to) {
  Sweep::of_places(from, to, to.extents.along)
      .run({.name = "fft_product",
            .arrays = {from.reals, to.reals, factors.reals},
            .words = {from.re, from.im, to.re, to.im, from.extents.along}},
           generate_product);
}

/// The least product of twos, threes and fives that is at least `least`. Odd radices are slower and
/// round more, so it has few of them.
std::int64_t padded_length(std::int64_t least) {
  std::int64_t best = INT64_MAX;
  for (std::int64_t length : {1, 3, 5, 9, 15, 25}) {
    while (length < least) length *= 2;
    best = std::min(best, length);
  }
  return best;
}

/// Bluestein's method: as 2 j k = j^2 + k^2 - (k - j)^2, a transform is a convolution with a chirp,
/// and that can be padded to any length.
void transform_by_convolution(const Signal& from, const Signal& to, double scale) {
  const std::int64_t length = padded_length(2 * from.extents.along - 1);
  const Signal factors = chirp(from.reals, from.extents.along, length);
  const Signal response = factors.scratch(length);
  transform_in_passes(factors, response, 1 / static_cast<double>(length));

  const Signal points = from.scratch(length);
  const Signal terms = from.scratch(length);
  store_product(from, factors, points);
  transform_in_passes(points, terms, 1);
  // Between the two swaps, the response counts as conjugated and the transform as the inverse.
  store_product(terms.swapped(), response, points);
  transform_in_passes(points, terms, scale);
  store_product(terms.swapped(), factors, to);
}

void transform_complex(const Signal& from, const Signal& to, bool inverse, double scale) {
  const auto method =
      is_smooth(from.reals, from.extents.along) ? transform_in_passes : transform_by_convolution;
  inverse ? method(from.swapped(), to.swapped(), scale) : method(from, to, scale);
}

/// A place has terms k and half - k, which depend only on each other.
void generate_untangling(KernelWriter& writer, bool inverse) {
  const Roots roots(writer, 2);
  const Numbers from{writer.array(0).id, writer.integer(0), writer.integer(1)};
  const Numbers to{writer.array(1).id, writer.integer(0), writer.integer(1)};
  const Value half = writer.word(Roots::kWords);
  const Value from_stride = writer.word(Roots::kWords + 1);
  const Value to_stride = writer.word(Roots::kWords + 2);
  for_places(writer, Roots::kWords + 3, [&](const Sweep::Run& run, const Lanes& lanes) {
    const Value gap = half - run.position * 2;
    const Value gap_step = run.position_step * -2;
    const Value first = run.position + lanes.column() * run.position_step == 0;
    Complex a = lanes.load(from, run.from, run.from_step);
    Complex b =
        lanes.load(from, run.from + gap * from_stride, run.from_step + gap_step * from_stride);
    const auto real_if_first = [&](Complex z) {
      return Complex{z.re, select(first, z.im.like(0), z.im)};
    };
    if (inverse) {
      a = real_if_first(a);
      b = real_if_first(b);
    } else {
      b = {select(first, a.re, b.re), select(first, a.im, b.im)};
    }
    const Complex w = roots.large(lanes, run.position, run.position_step);
    const Complex even{a.re + b.re, a.im - b.im};
    const Complex odd = Complex{a.re - b.re, a.im + b.im} * Complex{w.im, inverse ? w.re : -w.re};
    const Complex term = even + odd;
    const Complex mirror{even.re - odd.re, odd.im - even.im};
    lanes.store(to, run.to + gap * to_stride, run.to_step + gap_step * to_stride,
                inverse ? mirror : real_if_first(mirror));
    lanes.store(to, run.to, run.to_step, inverse ? term : real_if_first(term));
  });
}

/// Turns the transform of n / 2 pairs of reals into twice the transform of the n reals, or back.
/// Both signals have n / 2 + 1 elements, of which the pairs leave the last unused. They may be the
/// same.
void untangle(const Signal& from, const Signal& to, bool inverse) {
  const std::int64_t half = from.extents.along - 1;
  const Sweep sweep = Sweep::of_places(from, to, half / 2 + 1);
  const RootTable roots(from.reals, 0, 2 * half, half / 2 + 1,
                        sweep.lanes().position * (sweep.width() - 1));
  sweep.run({.name = "fft_untangle",
             .variant = {inverse},
             .arrays = {from.reals, to.reals, roots.reals},
             .words = {roots.coarse, roots.fine, roots.shift, half, from.strides.along,
                       to.strides.along}},
            [&](KernelWriter& writer) { generate_untangling(writer, inverse); });
}

// The next two functions take arrays of three axes, and transform along the second.

void transform_even_reals(const Array& x, const Array& result, bool inverse, double scale) {
  const Signal from = Signal::of(x);
  const Signal to = Signal::of(result);
  if (inverse) {
    const Signal pairs = from.scratch(from.extents.along);
    untangle(from, pairs, true);
    transform_complex(pairs.first(to.extents.along), to, true, scale);
  } else {
    transform_complex(from, to.first(from.extents.along), false, scale / 2);
    untangle(to, to, false);
  }
}

/// Transforms the reals as complex numbers. Pairing two sequences would halve the work, but mix
/// their errors and NaNs.
void transform_odd_reals(const Array& x, const Array& result, bool inverse, double scale) {
  const Shape& shape = (inverse ? result : x).shape();
  const std::int64_t kept = shape[1] / 2 + 1;
  const DType dtype = (inverse ? x : result).dtype();
  const Array whole = primitives::scratch(x, shape, dtype);
  between(whole, 1, 0, x.shape()[1]) = x;
  if (inverse) {
    imag(between(whole, 1, 0, 1)) = 0;
    between(whole, 1, kept, shape[1]) = conj(flip(between(x, 1, 1, kept), Dims{1}));
  }
  const Array transformed = primitives::scratch(x, shape, dtype);
  transform_complex(Signal::of(whole), Signal::of(transformed), inverse, scale);
  result.assign(inverse ? real(transformed) : between(transformed, 1, 0, kept));
  if (!inverse) imag(between(result, 1, 0, 1)) = 0;
}

/// x in three axes: those outside the transformed axis in memory, that axis, and those inside it.
Array in_three_axes(const Array& x, const Transform& job) {
  Shape shape{1, 1, 1};
  int side = 0;
  for (const std::int64_t axis : job.order) {
    shape[axis == job.axes[0] ? 1 : side] *= x.shape()[axis];
    if (axis == job.axes[0]) side = 2;
  }
  return reshape(permute_dims(x, job.order), shape);
}

}  // namespace

Array transform_by_kernels(const Array& x, const Transform& job) {
  const Shape shape = job.input_shape(x.shape());
  const bool ready = x.shape() == shape && x.dtype() == job.input_dtype();
  const Array from = in_three_axes(ready ? x : staged(x, shape, job.input_dtype(), job.order), job);
  Array result = make_array(ops::device_state_of(x),
                            Layout::packed(job.output_shape(shape), job.order), job.output_dtype());
  const Array to = in_three_axes(result, job);
  const bool inverse = job.kind == Kind::Inverse || job.kind == Kind::ToReal;
  if (from.dtype() == to.dtype()) {
    transform_complex(Signal::of(from), Signal::of(to), inverse, job.scale());
  } else if (job.lengths[0] % 2 == 0) {
    transform_even_reals(from, to, inverse, job.scale());
  } else {
    transform_odd_reals(from, to, inverse, job.scale());
  }
  return result;
}

}  // namespace striate::fft
