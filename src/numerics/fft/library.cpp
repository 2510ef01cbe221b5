// Transforms by a vendor's library, with a copy only where its rules ask for one.

#include "numerics/fft/transform.h"
#include "ops/primitives/call.h"
#include "ops/primitives/kernel_writer.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"

namespace striate::fft {
namespace {

using ir::Number;
using ir::Value;

bool has_layout(const Array& x, const Shape& shape, const Dims& order) {
  return x.shape() == shape && x.layout()->digest() == Layout::packed(shape, order)->digest();
}

/// The order of the axes with the transform's own first, or last.
Dims nesting(const Transform& job, bool first) {
  const AxisMask transformed = to_mask(job.axes);
  Dims order = first ? job.axes : Dims();
  for (const std::int64_t axis : job.order) {
    if (!contains(transformed, axis)) order.push_back(axis);
  }
  for (const std::int64_t axis : first ? Dims() : job.axes) order.push_back(axis);
  return order;
}

/// Each item takes the first or the last term of a row. Of two items whose terms mirror each other,
/// one writes both.
void generate_symmetry(primitives::KernelWriter& writer) {
  const primitives::Buffer& terms = writer.array(0);
  const Value planes = writer.word(0);
  const Value rows = writer.word(1);
  const Value row_length = writer.word(2);
  const Value ends = writer.word(3);
  writer.each([&](Value item, Value inside) {
    const Value row = item / ends;
    const Value y = row % rows;
    const Value z = row / rows % planes;
    const Value mirror = row + ((planes - z) % planes - z) * rows + ((rows - y) % rows - y);
    const Value mask = both(inside, row <= mirror);
    const Value column = item % ends * (row_length - 1);
    const Number a = terms.load(row * row_length + column, mask);
    const Number b = terms.load(mirror * row_length + column, mask);
    const Value re = a.re * 0.5 + b.re * 0.5;
    const Value im = select(row == mirror, re.like(0), a.im * 0.5 - b.im * 0.5);
    terms.store(mirror * row_length + column, Number{a.dtype, re, -im}, mask);
    terms.store(row * row_length + column, Number{a.dtype, re, im}, mask);
  });
}

/// The terms at frequency 0 and n / 2 of the halved axis are their own mirror image. NumPy ignores
/// whatever breaks that symmetry, and a library need not, so this removes it.
void make_hermitian(const Array& terms, const Shape& lengths) {
  const auto length = [&](int back) {
    return back < lengths.size() ? lengths[lengths.size() - 1 - back] : 1;
  };
  const std::int64_t row_length = length(0) / 2 + 1;
  const std::int64_t ends = length(0) % 2 == 0 ? 2 : 1;
  primitives::run({.name = "fft_symmetry",
                   .arrays = {terms},
                   .words = {length(2), length(1), row_length, ends},
                   .count = terms.size() / row_length * ends},
                  generate_symmetry);
}

}  // namespace

std::optional<Array> transform_by_library(const Array& x, const Transform& job) {
  runtime::DeviceState& device = ops::device_state_of(x);
  const Shape input_shape = job.input_shape(x.shape());
  const Shape shape = job.output_shape(x.shape());
  const LayoutRef wanted = Layout::packed(shape, job.order);
  std::int64_t batch = wanted->size();
  for (const std::int64_t axis : job.axes) batch /= shape[axis];

  // The batch is one axis, outside the transform or inside it. Other layouts must be rearranged.
  Dims order = nesting(job, false);
  LayoutRef layout = Layout::packed(shape, order);
  const bool interleaved = layout->digest() != wanted->digest() &&
                           job.input_dtype() == job.output_dtype() &&
                           Layout::packed(shape, nesting(job, true))->digest() == wanted->digest();
  if (interleaved) {
    order = job.order;
    layout = wanted;
  }
  std::optional<device::Routine> routine =
      device.backend().prepare_fourier({job.kind, job.precision, job.lengths, batch, interleaved});
  if (!routine) return std::nullopt;

  // The copy that protects the input of `ToReal` also scales it, which spares a pass afterwards.
  const bool destroys = job.kind == Kind::ToReal;
  const bool ready = !destroys && x.dtype() == job.input_dtype() &&
                     x.offset() % (std::int64_t{2} * itemsize(job.precision)) == 0 &&
                     has_layout(x, input_shape, order);
  const Array input =
      ready ? x : staged(x, input_shape, job.input_dtype(), order, destroys ? job.scale() : 1);
  if (destroys) make_hermitian(input, job.lengths);
  Array result = make_array(device, layout, job.output_dtype());
  primitives::call("fft", std::move(*routine), {{input, destroys}, {result, true}});

  // The scaling and the copy stay lazy, and fuse with each other and with what follows.
  if (!destroys && job.scaling != Scaling::None) result = result * job.scale();
  if (layout->digest() == wanted->digest()) return result;
  return staged(result, shape, result.dtype(), job.order);
}

}  // namespace striate::fft
