// Adding weights into bins. A CPU's threads each take a part of the input, with totals of its own,
// and a fused sum adds those up. A GPU sorts the weights by their bins.

#include "ops/primitives/weighted_count.h"

#include "ops/primitives/kernel_writer.h"
#include "ops/primitives/primitives.h"
#include "striate/creation.h"
#include "striate/elementwise.h"
#include "striate/reduction.h"

namespace striate::primitives {
namespace {

/// NumPy's `histogram` adds this many weights in turn, so longer parts would be less accurate.
constexpr std::int64_t kPart = 1 << 16;

Array add_weights_in_parts(const Array& x, const Array& weights, std::int64_t bins, DType dtype) {
  // A part is at least as long as its totals, so that they take about the input's size at most.
  const std::int64_t span = std::max(kPart, bins);
  const std::int64_t parts = ceil_div(x.size(), span);
  const Array totals = zeros({parts, bins}, {.dtype = dtype, .device = x.device()});
  const Launch launch{.name = "weighted_count",
                      .arrays = {x, weights, totals},
                      .words = {x.size(), bins, span},
                      .form = Form::Few,
                      .count = parts};
  run(launch, [&](KernelWriter& writer) {
    writer.each([&](Value part, Value) {
      const Value begin = part * writer.word(2);
      writer.builder.loop(begin, min(begin + writer.word(2), writer.word(0)), [&](Value at) {
        const auto [places, masses, sums] = writer.arrays<3>();
        const Value bin = convert(places.load(at).re, DType::Int64);
        const Value valid = bitcast(bin, DType::UInt64) < bitcast(writer.word(1), DType::UInt64);
        const Value total = part * writer.word(1) + bin;
        sums.store(total, join(Op::Add, sums.load(total, valid), cast(masses.load(at), dtype)),
                   valid);
      });
    });
  });
  return sum(totals, {.axis = 0, .dtype = dtype});
}

Array scatter_weights(const Array& x, const Array& weights, std::int64_t bins, DType dtype) {
  // One more bin takes the weights whose integers are out of range.
  const Array totals = zeros({bins + 1}, {.dtype = dtype, .device = x.device()});
  Array places = astype(x, DType::Int64);
  places = where((places >= 0) & (places < bins), places, bins);
  scatter({.slice = totals(0),
           .offsets = std::move(places),
           .lowest = 0,
           .highest = bins,
           .values = weights,
           .op = Op::Add,
           .types = {dtype, dtype}});
  return totals(slice(0, bins));
}

}  // namespace

Array weighted_count(const Array& x, const Array& weights, std::int64_t bins, DType dtype) {
  return target_of(x).simt ? scatter_weights(x, weights, bins, dtype)
                           : add_weights_in_parts(x, weights, bins, dtype);
}

}  // namespace striate::primitives
