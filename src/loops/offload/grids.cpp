#include "loops/offload/grids.h"

#include <algorithm>
#include <utility>

#include "loops/passes/plan.h"

namespace striate::loops {
namespace {

/// Several times what a large GPU runs at once, and about as many for a reduction.
constexpr std::int64_t kMostGroups = 16384;
constexpr std::int64_t kMostFoldingGroups = 2048;
/// So many items merge the group's parts of a reduction, before all merge theirs.
constexpr std::int64_t kMergers = 16;
/// The copies of the arrays that a `prange` adds to have at most so many elements in all.
constexpr std::int64_t kMostCopiedElements = 1 << 24;
/// A copy must cost this many times less than the turns that use it.
constexpr double kWorkPerCopiedElement = 2;
/// The turns of a loop whose bounds lie in memory.
constexpr std::int64_t kUsualTurns = 64;
/// The barriers of a team's turn, in a CPU's cycles.
constexpr double kTeamWork = 100;

void per_item(Writer& writer, const std::function<void()>& inside) {
  writer.emit({.is = Is::PerItem, .body = writer.capture(inside)});
}

/// Gives the body variables of its own for the reductions, and returns them.
std::vector<int> start_parts(const Writer& writer, const Nest& nest, Body& body) {
  std::vector<int> own;
  for (const Reduction& each : nest.reductions) {
    own.push_back(writer.declare(each.start(writer.read(each.variable))));
    rename_variable(body, each.variable, own.back());
  }
  return own;
}

void require_headroom(const Writer& writer, const Nest& nest) {
  writer.emit(make_failure_unless(has_headroom(writer, nest.reductions)));
}

/// The group's items take the turns `first`, `first + step` and so on, where `takes_part` holds.
/// Returns the group's part of each reduction.
Exprs fold_in_group(Writer& writer, const Nest& nest, Body body, Expr item, Expr first, Expr step,
                    Expr takes_part) {
  Program& program = writer.program();
  Pool& pool = program.pool;
  Exprs parts;
  for (const Reduction& each : nest.reductions) {
    const DType dtype = program.variables[each.variable].dtype;
    const Exprs shape{pool.integer(kGroupSize)};
    parts.push_back(
        program.new_array(dtype, {}, pool.integer(0), shape, packed_strides(dtype, shape, {0})));
  }
  require_headroom(writer, nest);
  per_item(writer, [&] {
    const std::vector<int> own = start_parts(writer, nest, body);
    // An item that fails must still store its part.
    per_item(writer, [&] {
      writer.when(takes_part, [&] { nest.spread(writer, std::move(body), first, step); });
    });
    for (std::size_t i = 0; i < own.size(); ++i)
      writer.store(element(parts[i], {item}), writer.read(own[i]));
  });
  if (parts.empty()) return {};

  const auto merged = [&](std::size_t which, Expr from, std::int64_t count, std::int64_t stride) {
    Expr total = writer.load(element(parts[which], {from}));
    for (std::int64_t k = 1; k < count; ++k) {
      const Expr part = writer.load(element(parts[which], {from + k * stride}));
      total = nest.reductions[which].merge(total, part);
    }
    return total;
  };
  writer.emit({Is::Barrier});
  per_item(writer, [&] {
    writer.when(less(item, pool.integer(kMergers)), [&] {
      for (std::size_t i = 0; i < parts.size(); ++i)
        writer.store(element(parts[i], {item}), merged(i, item, kGroupSize / kMergers, kMergers));
    });
  });
  writer.emit({Is::Barrier});
  Exprs totals;
  for (std::size_t i = 0; i < parts.size(); ++i)
    totals.push_back(merged(i, pool.integer(0), kMergers, 1));
  return totals;
}

void launch_merge(Host& host, const Nest& nest, const Exprs& parts, const Results& results);

/// Launches a grid whose groups have these parts of the reductions. With several groups, a second
/// launch merges them.
void launch_and_merge(Host& host, Grid grid, const Nest& nest, const Exprs& totals,
                      const Results& results) {
  Program& program = host.program();
  const Expr groups = grid.groups;
  Writer writer(program, grid.body, grid.source);
  Exprs parts;
  const auto keep = [&](const Reduction& each, Expr total) {
    if (!is(groups, 1)) {
      const Expr most = program.pool.integer(kLargestStart / kMostFoldingGroups);
      if (each.by == Reduction::By::Exact)
        writer.emit(make_failure_unless(both(less(most * -1, total), less(total, most))));
      writer.store(element(parts.emplace_back(host.allocate(total->dtype, {groups})), {grid.group}),
                   total);
    }
    writer.when(equal(groups, like(groups, 1)), [&] {
      results.at(each.variable).store(writer, each.merge(writer.read(each.variable), total));
    });
  };
  per_item(writer, [&] {
    writer.when(equal(grid.item, like(groups, 0)), [&] {
      for (std::size_t i = 0; i < totals.size(); ++i) keep(nest.reductions[i], totals[i]);
    });
  });
  program.loops[nest.source].launched = true;
  host.launch(std::move(grid));
  if (parts.empty()) return;
  host.choose(
      less(like(groups, 1), groups),
      [&](Host& inner) { launch_merge(inner, nest, parts, results); }, [](Host&) {});
}

void launch_merge(Host& host, const Nest& nest, const Exprs& parts, const Results& results) {
  Program& program = host.program();
  Pool& pool = program.pool;
  const Expr count = extent(parts[0], 0);
  const Expr counter = pool.symbol(DType::Int64, {0, kMostFoldingGroups});
  Nest merge{.levels = {{counter, pool.integer(0), count}},
             .turn = {},
             .scope = {},
             .source = nest.source,
             .symbols = {},
             .condition = {},
             .is_bounded = {},
             .work = {},
             .reductions = nest.reductions};
  const Writer turn(program, merge.turn, nest.source);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Reduction& each = nest.reductions[i];
    const Expr part = turn.load(element(parts[i], {counter}));
    turn.assign(each.variable, each.merge(turn.read(each.variable), part));
  }
  Grid grid(program, kGroupSize, nest.source);
  grid.work = grid.depth = like(nest.work, 1);
  Writer writer(program, grid.body, nest.source);
  const Exprs totals = fold_in_group(writer, merge, merge.turn, grid.item, grid.item,
                                     pool.integer(kGroupSize), pool.truth(true));
  launch_and_merge(host, std::move(grid), merge, totals, results);
}

std::int64_t most_groups(const Nest& nest) {
  return nest.reductions.empty() ? kMostGroups : kMostFoldingGroups;
}

Expr per_worker(Expr work, Expr workers) {
  return apply(Op::Divide, {work, cast(workers, DType::Float64)});
}

/// The arrays that a `prange` adds to. Each worker adds to copies of its own, since atomics would
/// add floats in no fixed order.
class Copies {
 public:
  explicit Copies(const Nest& nest) : nest_(nest) {}

  Expr limit(Expr workers) const {
    if (nest_.sums.empty()) return workers;
    Expr size = like(workers, 1);
    for (const Expr array : nest_.sums) size = size + element_count(array);
    const Expr worthwhile = cast(
        per_worker(nest_.work * like(nest_.work, 1 / kWorkPerCopiedElement), size), DType::Int64);
    const Expr most = min(floor_divide(like(size, kMostCopiedElements), size), worthwhile);
    return max(min(workers, most), like(workers, 1));
  }

  /// Returns the statements that clear them.
  Body place(Host& host, Body& turn, Expr worker, Expr workers) {
    Body clear;
    Writer writer(host.program(), clear, nest_.source);
    for (const Expr array : nest_.sums) {
      Exprs shape = shape_of(array);
      shape.push_back(workers);
      const Expr copies = copies_.emplace_back(host.allocate(array->dtype, shape));
      writer.nest(shape, Order::Any,
                  [&](const Exprs& at) { writer.store(element(copies, at), like(array, 0)); });
      Rewriter rewriter([&](Expr x) {
        if (x->kind != Kind::Element || x[0] != array) return x;
        return copy_of(copies, {x->operands.begin() + 1, x->operands.end()}, worker);
      });
      rewrite(turn, rewriter);
    }
    return clear;
  }

  Body merge(Program& program, Expr workers) const {
    Body body;
    Writer writer(program, body, nest_.source);
    for (std::size_t i = 0; i < copies_.size(); ++i) {
      writer.nest(shape_of(nest_.sums[i]), Order::Any, [&](const Exprs& at) {
        const Expr own = element(nest_.sums[i], at);
        const int total = writer.declare(writer.load(own));
        writer.loop(like(workers, 0), workers, Order::Any, [&](Expr worker) {
          const Expr part = writer.load(copy_of(copies_[i], at, worker));
          writer.assign(total, apply(Op::Add, {writer.read(total), part}));
        });
        writer.store(own, writer.read(total));
      });
    }
    return body;
  }

 private:
  static Expr copy_of(Expr copies, Exprs at, Expr worker) {
    at.push_back(worker);
    return element(copies, at);
  }

  const Nest& nest_;
  Exprs copies_;
};

}  // namespace

void launch_items(Host& host, const Nest& nest, const Scratch& scratch, const Results& results,
                  const Offload& offload) {
  Program& program = host.program();
  Pool& pool = program.pool;
  Copies copies(nest);
  const Expr wanted =
      max(min(nest.count(), pool.integer(most_groups(nest) * kGroupSize)), pool.integer(1));
  const Expr workers = copies.limit(scratch.limit(wanted));
  Grid grid(program, kGroupSize, nest.source);
  grid.groups = ceil_divide(workers, pool.integer(kGroupSize));
  grid.work = nest.work;
  grid.depth = per_worker(nest.work, workers);

  const Expr worker = grid.group * kGroupSize + grid.item;
  Body turn = nest.turn;
  offload(host, copies.place(host, turn, worker, workers));
  scratch.place(host, turn, worker, workers);
  Writer writer(program, grid.body, nest.source);
  const Exprs totals = fold_in_group(writer, nest, std::move(turn), grid.item, worker, workers,
                                     less(worker, workers));
  launch_and_merge(host, std::move(grid), nest, totals, results);
  offload(host, copies.merge(program, workers));
}

Team::Team(Program& program, const Nest& nest)
    : program_(program),
      nest_(nest),
      scope_(nest.scope),
      grid_(program, kGroupSize, nest.source),
      width_(program.pool.integer(0)),
      condition_(program.pool.truth(true)) {
  if (nest.sums.empty() && has_loop(nest.turn)) turn_ = shared(nest.turn);
}

Body Team::shared(Body body) {
  Body result;
  Writer writer(program_, result, nest_.source);
  // What one item writes lies between barriers, so all items read the same.
  const auto barrier = [&] {
    if (result.empty() || result.back().is != Is::Barrier) writer.emit({Is::Barrier});
  };
  const auto between_barriers = [&](Body inside) {
    barrier();
    writer.add(std::move(inside));
    barrier();
  };
  for_each_in_scope(body, scope_, [&](const Stmt& each) {
    if (each.is == Is::Store) {
      const Expr is_first = equal(grid_.item, like(grid_.item, 0));
      return between_barriers({{.is = Is::PerItem, .body = {make_if(is_first, {each})}}});
    }
    if (each.is == Is::For) {
      Body loop;
      Writer inside(program_, loop, each.source);
      if (share(inside, each)) return between_barriers(std::move(loop));
    }
    Stmt own = each;
    for_each_body(own, scope_, [&](Body& inner) { inner = shared(std::move(inner)); });
    writer.emit(std::move(own));
  });
  return result;
}

bool Team::share(Writer& writer, const Stmt& loop) {
  const std::optional<Nest> nest = Nest::of(program_, scope_, loop);
  // The blocks of temporary arrays belong to the group.
  if (!nest || nest->peels || !nest->sums.empty() || has(nest->turn, Is::Allocate)) return false;
  const Expr condition = scope_.holds_if(nest->condition, nest_.symbols);
  if (is(condition, 0)) return false;
  condition_ = both(condition_, condition);
  writer.emit(make_failure_unless(nest->is_bounded));
  const Expr most = scope_.upper_bound(nest->count(), nest_.symbols);
  width_ = max(width_, most ? most : like(width_, kUsualTurns));
  density_ += density(nest->turn, nest->levels.back().counter) -
              density(nest->turn, nest_.levels.back().counter);

  Pool& pool = program_.pool;
  const Exprs totals = fold_in_group(writer, *nest, nest->turn, grid_.item, grid_.item,
                                     pool.integer(kGroupSize), pool.truth(true));
  for (std::size_t i = 0; i < totals.size(); ++i) {
    const Reduction& each = nest->reductions[i];
    writer.assign(each.variable, each.merge(writer.read(each.variable), totals[i]));
  }
  return true;
}

void Team::launch(Host& host, const Scratch& scratch, const Results& results) && {
  Pool& pool = program_.pool;
  const Expr groups =
      scratch.limit(max(min(nest_.count(), pool.integer(most_groups(nest_))), pool.integer(1)));
  grid_.groups = groups;
  grid_.work = nest_.work;
  const Expr busy = max(min(width_, pool.integer(kGroupSize)), pool.integer(1));
  const Expr waiting = cast(nest_.count(), DType::Float64) * like(nest_.work, kTeamWork);
  grid_.depth = per_worker(per_worker(nest_.work, busy) + waiting, groups);

  scratch.place(host, turn_, grid_.group, groups);
  Writer writer(program_, grid_.body, nest_.source);
  require_headroom(writer, nest_);
  const std::vector<int> own = start_parts(writer, nest_, turn_);
  nest_.spread(writer, std::move(turn_), grid_.group, groups);
  Exprs totals;
  for (const int variable : own) totals.push_back(writer.read(variable));
  launch_and_merge(host, std::move(grid_), nest_, totals, results);
}

}  // namespace striate::loops
