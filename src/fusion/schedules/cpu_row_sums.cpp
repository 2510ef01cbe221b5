// Sums of several rows at once on a CPU, such as a matrix times a vector. A core reads a few
// streams of memory faster than one. The lanes add in a fold's order, so the bits are those of
// cpu_row.cpp.

#include "fusion/schedules/runs.h"
#include "fusion/strategy.h"

namespace striate::fusion {
namespace {

using ir::kFoldRun;
using ir::kFoldSlots;

class RowSums {
 public:
  explicit RowSums(Context& context)
      : context_(context),
        builder_(context.builder),
        traversal_(context.traversals()[0]),
        size_(std::ssize(traversal_.reductions) * context.schedule.unroll * kFoldSlots),
        slots_(builder_.local_buffer(DType::Float64, size_)),
        totals_(builder_.local_buffer(DType::Float64, size_)) {}

  void emit() {
    builder_.kernel().interprets_slowly = true;
    const int count = context_.schedule.unroll;
    const Context::Range range = piece_range(
        context_.group(), context_.size(context_.schedule.grain), context_.total(kKeptLoop));
    // Rows that are far apart keep the streams long.
    const Value apart = ceil_div(range.end - range.begin, context_.index(count));
    builder_.loop(range.begin, range.begin + apart, [&](Value first) {
      std::vector<Frame> rows;
      rows.reserve(count);
      for (int i = 0; i < count; ++i) {
        // In place of a missing row the first is done again, and stores the same values.
        const Value row = first + apart * i;
        rows.emplace_back(context_, nullptr, kKeptLoop,
                          Point{context_.unflatten(kKeptLoop, select(row < range.end, row, first))})
            .prepare(traversal_.roots);
      }
      emit_rows(rows);
    });
  }

 private:
  void emit_rows(std::span<Frame> rows) {
    std::vector<Accumulator> sums;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (const int term : traversal_.reductions) sums.emplace_back(context_, term);
    }
    const Value length = context_.total(kReducedLoop);
    builder_.loop(index(0), length, index(kFoldLength), [&](Value first) {
      add_piece(rows, first, min(first + kFoldLength, length));
      for (int i = 0; i < std::ssize(sums); ++i)
        sums[i].add(
            sums[i].reducer().fold({totals_}, index(i * kFoldSlots), index(kFoldSlots), {}));
    });
    auto sum = sums.begin();
    for (Frame& row : rows) {
      for (const int term : traversal_.reductions) {
        row.set(term, sum->reducer().finish(sum->read()));
        ++sum;
      }
    }
    Frame::store(rows, context_.results());
  }

  /// Leaves each sum's partial results in `totals_`.
  void add_piece(std::span<Frame> rows, Value begin, Value end) {
    const Value zero = builder_.constant(DType::Float64, 0);
    builder_.lanes(index(size_), [&](Value) {
      store(slots_, 0, zero);
      store(totals_, 0, zero);
    });
    const Value rest = end - (end - begin) % kFoldSlots;
    builder_.loop(begin, rest, index(kFoldRun), [&](Value run) {
      builder_.loop(run, min(run + kFoldRun, rest), index(kFoldSlots),
                    [&](Value first) { add(rows, slots_, first, index(kFoldSlots)); });
      builder_.lanes(index(size_), [&](Value lane) {
        store(totals_, 0, load(totals_, 0, lane) + load(slots_, 0, lane));
        store(slots_, 0, zero);
      });
    });
    builder_.when(rest < end, [&] { add(rows, totals_, rest, end - rest); });
  }

  void add(std::span<Frame> rows, int buffer, Value first, Value count) {
    builder_.lanes(count, [&](Value lane) {
      const Point point{.coordinates = {first},
                        .lane = lane,
                        .lane_axis = context_.spec.loops[kReducedLoop].inner()};
      int place = 0;
      for (Frame& row : rows) {
        Frame element(context_, &row, kReducedLoop, point);
        for (const int term : traversal_.reductions) {
          const Value value = element.value(context_.spec.terms[term].operands[0]).re;
          store(buffer, place, load(buffer, place, lane) + convert(value, DType::Float64));
          place += kFoldSlots;
        }
      }
    });
  }

  Value index(std::int64_t constant) { return context_.index(constant); }
  Value load(int buffer, int place, Value lane) {
    return builder_.load_lanes(buffer, index(place), index(1), lane);
  }
  void store(int buffer, int place, Value value) {
    builder_.store_lanes(buffer, index(place), index(1), value);
  }

  Context& context_;
  ir::Builder& builder_;
  const Context::Traversal& traversal_;
  std::int64_t size_;
  int slots_;
  int totals_;
};

}  // namespace

void emit_cpu_row_sums(Context& context) { RowSums(context).emit(); }

}  // namespace striate::fusion
