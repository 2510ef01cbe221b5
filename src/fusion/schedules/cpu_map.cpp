#include <bit>
#include <utility>

#include "fusion/schedules/runs.h"
#include "fusion/schedules/tiles.h"
#include "fusion/strategy.h"

namespace striate::fusion {
namespace {

using Turns = std::vector<std::vector<Value>>;

/// Calls `body` with the coordinates of the short axes: for all their turns at once if the extents
/// are known, and otherwise for each in a loop.
void for_turns(Context& context, int first, int count, Value total,
               const std::function<void(const Turns&)>& body) {
  if (count > 0 && !context.spec.extents[first].known()) {
    return context.builder.loop(context.index(0), total,
                                [&](Value turn) { body({context.unflatten(first, count, turn)}); });
  }
  Turns turns(1);
  for (int axis = first; axis < first + count; ++axis) {
    for (const std::vector<Value>& outer : std::exchange(turns, {})) {
      for (int i = 0; i < context.spec.extents[axis].constant; ++i)
        turns.emplace_back(outer).push_back(context.index(i));
    }
  }
  body(turns);
}

/// The values of a wide Call along one run. They start at element `first` of the stage.
struct WideRun {
  int term;
  Stage stage;
  Value first;
};
static_assert(kFoldLength <= kWideRun && kColumnTile <= kWideRun);

/// Ahead of a lane loop of `count` elements from `start`, calls the wide functions whose positions
/// advance with its lanes, and stages their values. One call then serves several of those lanes.
std::vector<WideRun> run_wide_calls(Context& context, int loop, Frame& start, Value count) {
  const Spec& spec = context.spec;
  const auto is_constant = [&](int id) {
    return id < 0 || spec.terms[id].kind == Term::Kind::Constant;
  };
  std::vector<WideRun> runs;
  for (int id = 0; id < std::ssize(spec.terms); ++id) {
    const Term& term = spec.terms[id];
    const int pattern = spec.wide_position(term);
    if (pattern < 0 || !spec.stride(pattern, spec.loops[loop].inner()).is(1) ||
        context.loops_of(id) >> loop != 1 ||
        !std::all_of(term.operands.begin() + 1, term.operands.end(), is_constant)) {
      continue;
    }
    const int width = spec.functions[term.source]->width;
    const int shift = std::countr_zero<unsigned>(width);
    const Value position = context.size(spec.patterns[pattern].start) + start.offset(pattern);
    const WideRun& run = runs.emplace_back(
        WideRun{id, Stage(context.builder, term.dtype, kWideRun + width), position & (width - 1)});
    context.builder.lanes((run.first + count + (width - 1)) >> shift, [&](Value lane) {
      const std::vector<Value> values =
          start.call_wide(term, (position >> shift) + convert(lane, position.type()));
      for (int i = 0; i < width; ++i)
        run.stage.write(context.index(i), {term.dtype, values[i]}, lane, width);
    });
  }
  return runs;
}

}  // namespace

void for_each_run(Context& context, int loop, Context::Range range,
                  const std::function<void(Point, Value)>& body, int skipped, Frame* parent) {
  const Loop& axes = context.spec.loops[loop];
  const int inner = axes.inner() - skipped;
  const auto run = [&](std::vector<Value> coordinates, Value first, Value end, Value done) {
    coordinates.push_back(first);
    Frame start(context, parent, loop, {coordinates});
    const std::vector<WideRun> wide =
        skipped == 0 ? run_wide_calls(context, loop, start, end - first) : std::vector<WideRun>();
    context.builder.lanes(end - first, [&](Value lane) {
      Point point{.coordinates = coordinates, .lane = lane, .lane_axis = inner};
      for (const WideRun& ahead : wide)
        point.known.emplace_back(ahead.term, ahead.stage.read(ahead.first, lane));
      body(std::move(point), done);
    });
  };
  if (inner == axes.first) return run({}, range.begin, range.end, context.index(0));
  const Value length = context.extent(inner);
  context.builder.loop(range.begin / length, ceil_div(range.end, length), [&](Value row) {
    const Value first = max(range.begin - row * length, 0);
    run(context.unflatten(axes.first, inner - axes.first, row), first,
        min(range.end - row * length, length), row * length + first - range.begin);
  });
}

void emit_cpu_map(Context& context) {
  const int short_axes = context.schedule.short_axes;
  const int first_short = context.spec.loops[kKeptLoop].count - short_axes;
  Value turns = context.index(1);
  for (int i = 0; i < short_axes; ++i) turns = turns * context.extent(first_short + i);
  const Context::Range range = piece_range(context.group(), context.size(context.schedule.grain),
                                           context.total(kKeptLoop) / turns);
  for_turns(context, first_short, short_axes, turns, [&](const Turns& together) {
    const auto body = [&](const Point& outer, Value) {
      std::vector<Frame> frames;
      for (const std::vector<Value>& inside : together) {
        Point point = outer;
        point.coordinates.insert(point.coordinates.end(), inside.begin(), inside.end());
        frames.emplace_back(context, nullptr, kKeptLoop, std::move(point));
      }
      Frame::complete(frames);
    };
    for_each_run(context, kKeptLoop, range, body, short_axes);
  });
}

void emit_cpu_tiled(Context& context) {
  // The pitch is no power of two, so that a column does not crowd into a few cache sets.
  const Tile tile(context, kCpuTileRows, kCpuTileColumns, kCpuTileRows + 16);
  ir::Builder& builder = context.builder;
  const Value zero = context.index(0);
  const auto frame_at = [&](Value row, Value column, Value lane, int lane_axis) {
    Point point = tile.point(row, column);
    point.lane = lane;
    point.lane_axis = lane_axis;
    return Frame(context, nullptr, kKeptLoop, std::move(point));
  };
  builder.loop(zero, tile.columns(), [&](Value column) {
    builder.lanes(tile.rows(), [&](Value lane) {
      Frame frame = frame_at(zero, column, lane, context.schedule.tile_axis);
      tile.stage(frame, zero, column);
    });
  });
  builder.loop(zero, tile.rows(), [&](Value row) {
    builder.lanes(tile.columns(), [&](Value lane) {
      Frame frame = frame_at(row, zero, lane, context.spec.loops[kKeptLoop].inner());
      tile.fetch(frame, row, zero);
      Frame::complete(std::span(&frame, 1));
    });
  });
}

}  // namespace striate::fusion
