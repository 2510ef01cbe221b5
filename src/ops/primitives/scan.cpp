// Running results along an axis. An item walks a chunk of the axis by itself, except on a GPU where
// the axis is the contiguous one: see scan_tiles.cpp.

#include "ops/primitives/scan.h"

#include "ops/primitives/kernel_writer.h"
#include "ops/primitives/primitives.h"
#include "ops/primitives/running_total.h"

namespace striate::primitives {
namespace {

/// Not a power of two, so that a CPU's lanes do not crowd into a few cache sets.
constexpr std::int64_t kCpuChunk = 1040;
constexpr std::int64_t kGpuChunk = 64;

/// What a walk gives for each chunk.
enum class Yield : std::uint8_t {
  Running,  // its running results, joined to the carry of the chunk before
  Last,     // the last of its own running results
  Total,    // the same, with what rounding lost from a sum put back
};

Array walk(Op op, const Array& x, DType dtype, std::int64_t chunk,
           const std::optional<Array>& carries, Yield yield) {
  const bool totals = yield != Yield::Running;
  const Shape& shape = x.shape();
  const std::int64_t chunks = ceil_div(shape[1], chunk);
  const std::int64_t items = shape[0] * chunks * shape[2];
  Array result = scratch(x, {shape[0], totals ? chunks : shape[1], shape[2]}, dtype);
  const Launch launch{.name = "scan",
                      .variant = {static_cast<int>(op), static_cast<int>(yield)},
                      .arrays = {x, carries, result},
                      .words = {shape[1], shape[2], std::min(chunk, shape[1]), chunks},
                      .form = items <= 2 ? Form::Few : Form::Items,
                      .count = items,
                      .grain = std::max<std::int64_t>(64, 16384 / chunk)};
  run(launch, [&](KernelWriter& writer) {
    writer.each([&](Value item, Value mask) {
      const auto [in, carried, out] = writer.arrays<3>();
      const auto [length, inner, span, parts] = writer.words<4>();
      const Value line = item / inner;
      const Value row = line / parts;
      const Value begin = (line - row * parts) * span;
      const Value start = (row * length + begin) * inner + (item - line * inner);
      const Value left = length - begin;
      const Number carry = carried ? carried.load(item - inner, both(mask, begin > 0)) : Number{};
      const auto emit = [&, &carried = carried, &out = out](Value at, const Number& own, Value on) {
        if (!totals)
          out.store(at, carried ? select(begin > 0, join(op, carry, own), own) : own, on);
      };

      const Register running(cast(in.load(start, mask), dtype));
      const RunningTotal total(writer, op, dtype, yield == Yield::Total);
      emit(start, running.read(), mask);
      writer.builder.loop(writer.integer(1), span, [&, &in = in, &inner = inner](Value step) {
        const Value inside = both(mask, step < left);
        const Value at = start + step * inner;
        const Number next = total(running.read(), cast(in.load(at, inside), dtype));
        running.assign(next, totals ? inside : Value{});
        emit(at, next, inside);
      });
      if (totals) out.store(item, total.finish(running.read()), mask);
    });
  });
  return result;
}

/// The length of a chunk: the whole axis, unless the operation is associative and there are too few
/// lines along the axis to fill the device.
std::int64_t chunk_for(Op op, const Array& x, DType dtype) {
  const device::Target target = target_of(x);
  const std::int64_t length = x.shape()[1];
  const std::int64_t lines = x.size() / length;
  if (!is_associative(op, dtype) || lines >= (target.simt ? 1 << 16 : 256)) return length;
  return std::min(length, target.simt ? kGpuChunk : kCpuChunk);
}

}  // namespace

bool is_associative(Op op, DType dtype) {
  switch (op) {
    // A running product stays zero, though the product of the later elements alone may overflow.
    case Op::Multiply: return !is_inexact(dtype);
    // Likewise a part of a float16 sum overflows too easily.
    case Op::Add: return dtype != DType::Float16;
    case Op::Maximum:
    case Op::Minimum:
    case Op::Fmax:
    case Op::Fmin:
    case Op::LogicalAnd:
    case Op::LogicalOr:
    case Op::LogicalXor:
    case Op::BitwiseAnd:
    case Op::BitwiseOr:
    case Op::BitwiseXor:
    case Op::Gcd:
    case Op::Hypot:
    case Op::Logaddexp:
    case Op::Logaddexp2: return true;
    default: return false;
  }
}

Array scan(Op op, const Array& x, DType dtype) {
  const bool simt = target_of(x).simt;
  const std::int64_t length = x.shape()[1];
  if (simt && x.shape()[2] == 1 && length > kGpuChunk && is_associative(op, dtype))
    return scan_tiles(op, x, dtype);
  const std::int64_t chunk = chunk_for(op, x, dtype);
  if (chunk == length) return walk(op, x, dtype, chunk, {}, Yield::Running);
  const Array totals = walk(op, x, dtype, chunk, {}, Yield::Last);
  // One walk over the totals makes each carry exactly the result that ends its chunk, so that a
  // running sum of positive numbers never falls.
  const Array carries = simt ? scan(op, totals, dtype)
                             : walk(op, totals, dtype, totals.shape()[1], {}, Yield::Running);
  return walk(op, x, dtype, chunk, carries, Yield::Running);
}

Array fold(Op op, const Array& x, DType dtype) {
  const Array totals = walk(op, x, dtype, chunk_for(op, x, dtype), {}, Yield::Total);
  return totals.shape()[1] == 1 ? totals : fold(op, totals, dtype);
}

}  // namespace striate::primitives
