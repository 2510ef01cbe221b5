// Column and combine kernels for CPUs. Each lane holds the state of one result.

#include "fusion/schedules/runs.h"
#include "fusion/strategy.h"

namespace striate::fusion {
namespace {

/// A state for each lane, in consecutive buffers from `buffer`.
State load_states(Context& context, int term, int buffer, Value index, Value lane) {
  State state = Reducer(context, term).identity();
  for (Value& value : state)
    value = context.builder.load_lanes(buffer++, index, index.like(1), lane);
  return state;
}

void store_states(Context& context, int buffer, Value index, const State& state) {
  for (const Value value : state)
    context.builder.store_lanes(buffer++, index, index.like(1), value);
}

/// A kernel that cannot revisit its elements has one traversal at most.
Context::Traversal only_traversal(const Context& context) {
  return context.traversals().empty() ? Context::Traversal{} : context.traversals()[0];
}

}  // namespace

// A tile's states stay in local buffers while its rows go by, so that memory is read in long runs.
void emit_cpu_column(Context& context) {
  ir::Builder& builder = context.builder;
  const Context::Traversal traversal = only_traversal(context);
  const Value columns = context.total(kKeptLoop);
  const Value tiles = ceil_div(columns, context.index(kColumnTile));
  const Value part = context.group() / tiles;
  const Context::Range tile =
      piece_range(context.group() % tiles, context.index(kColumnTile), columns);

  // Each reduction's term, and the first of its buffers.
  std::vector<std::pair<int, int>> states;
  for (const int term : traversal.reductions) {
    int first = -1;
    for (const DType type : state_types(context.spec, term)) {
      const int buffer = builder.local_buffer(type, kColumnTile);
      if (first < 0) first = buffer;
    }
    states.emplace_back(term, first);
  }
  builder.lanes(tile.end - tile.begin, [&](Value) {
    for (const auto& [term, buffer] : states) {
      store_states(context, buffer, context.index(0), Reducer(context, term).identity());
    }
  });

  const auto add_rows = [&](Value first, int count) {
    for_each_run(context, kKeptLoop, tile, [&](const Point& point, Value done) {
      Frame column(context, nullptr, kKeptLoop, point);
      std::vector<Frame> rows;
      rows.reserve(count);
      for (int i = 0; i < count; ++i) {
        rows.emplace_back(context, &column, kReducedLoop,
                          Point{context.unflatten(kReducedLoop, first + i), first + i});
      }
      for (const auto& [term, buffer] : states) {
        const State next = Frame::reduce(rows, term);
        const State known = load_states(context, term, buffer, done, point.lane);
        store_states(context, buffer, done, Reducer(context, term).merge(known, next, true));
      }
      Frame::store(rows, traversal.outputs);
    });
  };
  const Context::Range range = context.part_range(part);
  const Value rest = range.end - (range.end - range.begin) % kColumnBatch;
  builder.loop(range.begin, rest, context.index(kColumnBatch),
               [&](Value first) { add_rows(first, kColumnBatch); });
  builder.loop(rest, range.end, [&](Value row) { add_rows(row, 1); });

  for_each_run(context, kKeptLoop, tile, [&](const Point& point, Value done) {
    Frame column(context, nullptr, kKeptLoop, point);
    for (const auto& [term, buffer] : states) {
      const State state = load_states(context, term, buffer, done, point.lane);
      if (context.schedule.split) {
        store_states(context, context.state_buffer(term), part * columns + tile.begin + done,
                     state);
      } else {
        column.set(term, Reducer(context, term).finish(state));
      }
    }
    if (!context.schedule.split) Frame::store(std::span(&column, 1), context.results());
  });
}

void emit_cpu_combine(Context& context) {
  const Value results = context.total(kKeptLoop);
  const Context::Range tile = piece_range(context.group(), context.index(kColumnTile), results);
  for_each_run(context, kKeptLoop, tile, [&](const Point& point, Value done) {
    Frame result(context, nullptr, kKeptLoop, point);
    for (const int term : only_traversal(context).reductions) {
      const Accumulator sum(context, term);
      context.builder.loop(context.index(0), context.size(context.schedule.splits),
                           [&](Value part) {
                             sum.add(load_states(context, term, context.state_buffer(term),
                                                 part * results + tile.begin + done, point.lane));
                           });
      result.set(term, sum.reducer().finish(sum.read()));
    }
    Frame::store(std::span(&result, 1), context.results());
  });
}

}  // namespace striate::fusion
