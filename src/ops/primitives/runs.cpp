#include "ops/primitives/runs.h"

#include "ops/primitives/primitives.h"
#include "ops/primitives/running_total.h"
#include "striate/views.h"

namespace striate::primitives {
namespace {

constexpr int kBlockBits = 6;
constexpr int kLevels = 4;
/// Fewer rows than this are not worth the launches that their totals take.
constexpr std::int64_t kFewRows = 256;

}  // namespace

Runs::Runs(const Array& rows, DType dtype, std::optional<Op> op) : levels_{rows}, dtype_(dtype) {
  if (!op || !is_associative(*op, dtype) || rows.shape()[0] < kFewRows) return;
  const std::int64_t columns = rows.shape()[1];
  while (std::ssize(levels_) < kLevels) {
    const Array below = levels_.back();
    const std::int64_t blocks = below.shape()[0] >> kBlockBits;
    if (blocks == 0) {
      // No run is long enough to read this level, so any array can stand in for it.
      levels_.push_back(below);
      continue;
    }
    const Array stacked = reshape(below(slice(0, blocks << kBlockBits)), {blocks, -1, columns});
    levels_.push_back(reshape(primitives::fold(*op, stacked, dtype), {blocks, columns}));
  }
}

void Runs::add_to(Launch& launch) {
  first_array_ = static_cast<int>(launch.arrays.size());
  launch.variant.push_back(static_cast<int>(dtype_));
  launch.arrays.insert(launch.arrays.end(), levels_.begin(), levels_.end());
}

Number Runs::fold(KernelWriter& writer, const Number& total, Value first, Value column,
                  Value columns, Value mask, const std::function<Value(Value, Value)>& covers,
                  const std::function<Number(const Number&, const Number&)>& join) const {
  ir::Builder& builder = writer.builder;
  const Register running(total);
  const Value cursor = builder.variable(first);
  builder.begin_loop();
  const Value row = builder.read(cursor);
  const Value active = covers(row, mask);
  builder.exit_if(~builder.any(active));
  Number next = cast(writer.array(first_array_).load(row * columns + column, active), dtype_);
  Value step = convert(active, DType::Int64);
  Value fits = active;
  for (int level = 1; level < std::ssize(levels_); ++level) {
    const int bits = kBlockBits * level;
    const int size = 1 << bits;
    fits = covers(row + (size - 1), fits & ((row & (size - 1)) == 0));
    next = select(fits,
                  writer.array(first_array_ + level).load((row >> bits) * columns + column, fits),
                  next);
    step = select(fits, step.like(size), step);
  }
  running.assign(join(running.read(), next), active);
  builder.assign(cursor, row + step);
  builder.end();
  return running.read();
}

Array fold_segments(Op op, const Array& x, const Array& begins, const Array& ends) {
  Array result = scratch(x, {begins.size(), x.shape()[1]}, x.dtype());
  // A wider dtype helps to make a segment's sum as accurate as NumPy's pairwise one.
  DType dtype = x.dtype() == DType::Float16 ? DType::Float32 : x.dtype();
  if (op == Op::Add && is_inexact(dtype) && x.device().info().has("float64"))
    dtype = promote(dtype, DType::Float64);
  Runs runs(x, dtype, op);
  Launch launch{.name = "fold_segments",
                .variant = {static_cast<int>(op)},
                .arrays = {begins, ends, result},
                .words = {x.shape()[1]},
                .form = result.size() <= 16 ? Form::Few : Form::Items,
                .count = result.size()};
  runs.add_to(launch);
  run(launch, [&](KernelWriter& writer) {
    writer.each([&](Value item, Value mask) {
      const Value columns = writer.word(0);
      const Value segment = item / columns;
      const Value column = item - segment * columns;
      const Value begin = writer.array(0).load(segment, mask).re;
      const Value end = writer.array(1).load(segment, mask).re;
      const RunningTotal running(writer, op, dtype);
      const Number total = runs.fold(
          writer, cast(writer.array(3).load(begin * columns + column, mask), dtype), begin + 1,
          column, columns, mask, [&](Value row, Value on) { return both(on, row < end); }, running);
      writer.array(2).store(item, running.finish(total), mask);
    });
  });
  return result;
}

}  // namespace striate::primitives
