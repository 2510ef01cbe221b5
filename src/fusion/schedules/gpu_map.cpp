#include "fusion/schedules/tiles.h"

namespace striate::fusion {
namespace {

/// More values than this, loaded at once, would take too many registers.
constexpr std::size_t kMostEarlyLoads = 32;

/// Emits loads ahead of the arithmetic. Division and math functions have branches, and a compiler
/// does not move a load across those.
void load_early(const Context& context, std::span<Frame> frames) {
  std::size_t count = 0;
  for (int id = 0; id < std::ssize(context.spec.terms); ++id) {
    const bool own_loop = (context.loops_of(id) & ~axis_bit(kKeptLoop)) == 0;
    if (context.spec.terms[id].kind != Term::Kind::Load || !own_loop) continue;
    count += frames.size();
    if (count > kMostEarlyLoads) return;
    for (Frame& frame : frames) frame.value(id);
  }
}

/// Applies each operation to all of an item's elements before the next. Otherwise the branches in
/// math functions keep a compiler from fetching a constant once for all the elements.
void compute_in_step(const Context& context, std::span<Frame> frames) {
  const std::vector<Term>& terms = context.spec.terms;
  if (std::ranges::count(terms, Term::Kind::Reduce, &Term::kind) > 0) return;
  for (int id = 0; id < std::ssize(terms); ++id) {
    if (terms[id].kind != Term::Kind::Apply) continue;
    for (Frame& frame : frames) frame.value(id);
  }
}

}  // namespace

void emit_gpu_map(Context& context) {
  const Schedule& schedule = context.schedule;
  std::vector<Frame> frames;
  for (int i = 0; i < schedule.unroll; ++i) {
    const Value pack =
        (context.group() * schedule.unroll + i) * schedule.group_size + context.item();
    add_pack(frames, context, nullptr, kKeptLoop, pack * schedule.pack, context.total(kKeptLoop));
  }
  load_early(context, frames);
  compute_in_step(context, frames);
  Frame::complete(frames);
}

void emit_gpu_tiled(Context& context) {
  const Tile tile(context, kGpuTile, kGpuTile, kGpuTilePitch);
  const auto frame_at = [&](Value row, Value column) {
    Point point = tile.point(row, column);
    point.mask = (row < tile.rows()) & (column < tile.columns());
    return Frame(context, nullptr, kKeptLoop, std::move(point));
  };
  const Value fast = context.item() % kGpuTile;
  std::vector<Value> slow;
  for (int i = 0; i < kGpuTile; i += context.schedule.group_size / kGpuTile) {
    slow.push_back(context.item() / kGpuTile + i);
  }

  // The other inputs are loaded before the barrier too, so that the waits overlap.
  std::vector<Frame> frames;
  for (const Value row : slow) {
    Frame& frame = frames.emplace_back(frame_at(row, fast));
    for (int id = 0; id < std::ssize(context.spec.terms); ++id) {
      if (context.spec.terms[id].kind == Term::Kind::Load) frame.value(id);
    }
  }
  for (const Value column : slow) {
    Frame frame = frame_at(fast, column);
    tile.stage(frame, fast, column);
  }
  context.builder.barrier();
  for (std::size_t i = 0; i < slow.size(); ++i) tile.fetch(frames[i], slow[i], fast);
  Frame::complete(frames);
}

}  // namespace striate::fusion
