// Runs a loop's turns by threads: in parts that its size alone decides, and so that it can be
// undone.

#include <algorithm>
#include <utility>

#include "loops/passes/passes.h"
#include "loops/passes/plan.h"

namespace striate::loops {
namespace {

/// The fewest turns of an innermost loop that are worth a part of a reduction.
constexpr std::int64_t kLeastTurnsInPart = 4096;
/// A `prange` that adds to arrays has at most so many copies of them, and so many elements in all.
constexpr std::int64_t kMostCopies = 64;
constexpr std::int64_t kMostCopiedElements = 1 << 24;
/// A copy must cost this many times less than the turns that use it.
constexpr double kWorkPerCopiedElement = 16;
/// The elements that are saved at a time: few enough to stay in cache if the turns are short.
constexpr std::int64_t kSavedForShortTurns = 1 << 16;
constexpr std::int64_t kSavedForLongTurns = 1 << 20;
constexpr std::int64_t kLeastTurnsInSlab = 256;
/// In cycles. A part of a reduction cannot be interrupted, so each must end soon.
constexpr double kMostWorkInSlab = 0x1p34;

Expr product_of(Pool& pool, const Exprs& factors) {
  Expr product = pool.integer(1);
  for (const Expr factor : factors) product = product * factor;
  return product;
}

/// Launches the turns from `begin` to `end`, and merges what they have folded.
class Launcher {
 public:
  Launcher(Writer& writer, const Sharing& sharing, Expr begin, Expr end)
      : writer_(writer),
        pool_(writer.pool()),
        sharing_(sharing),
        plan_(sharing.plan),
        begin_(begin),
        end_(end) {}

  /// Returns the status.
  Expr launch() {
    const Expr count = max(end_ - begin_, pool_.integer(0));
    const Expr work = cast(count, DType::Float64) * sharing_.turn_work;
    grain_ = grain_for(count, work);
    units_ = ceil_divide(count, grain_);
    Exprs starts;
    for (const Reduction& each : plan_.reductions) {
      starts.push_back(each.start(writer_.read(each.variable)));
      parts_.push_back(writer_.allocate(starts.back()->dtype, {units_}));
    }
    for (const Expr array : plan_.sums) {
      Exprs shape = shape_of(array);
      shape.insert(shape.begin(), units_);
      copies_.push_back(writer_.allocate(array->dtype, shape));
    }

    const Interval natural{0, std::int64_t{1} << 62};
    const Expr first = pool_.symbol(DType::Int64, natural);
    const Expr last = pool_.symbol(DType::Int64, natural);
    Function function{
        .parameters = {},
        .body = {},
        .scheduled = true,
        .cancellable = std::ranges::count(sharing_.original.body, Is::Poll, &Stmt::is) > 0};
    function.body = writer_.capture([&] {
      if (parts_.empty() && copies_.empty())
        return writer_.add(sharing_.spread(turns(first, last), {}));
      writer_.loop(first, last, Order::Fixed, [&](Expr unit) { run_part(unit, starts); });
    });
    return loops::launch(writer_, std::move(function), first, last, units_, work);
  }

  void merge() {
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const Reduction& each = plan_.reductions[i];
      writer_.loop(pool_.integer(0), units_, Order::Fixed, [&](Expr unit) {
        const Expr part = writer_.load(element(parts_[i], {unit}));
        writer_.assign(each.variable, each.merge(writer_.read(each.variable), part));
      });
    }
    for (std::size_t i = 0; i < copies_.size(); ++i) {
      const Expr array = plan_.sums[i];
      writer_.loop(pool_.integer(0), units_, Order::Fixed, [&](Expr unit) {
        for_each_element(array, [&](const Exprs& at) {
          const Expr old = writer_.load(element(array, at));
          writer_.store(element(array, at),
                        apply(Op::Add, {old, writer_.load(copied(i, unit, at))}));
        });
      });
    }
  }

 private:
  Expr grain_for(Expr count, Expr work) const {
    const Expr least = pool_.integer(sharing_.grain);
    if (plan_.reductions.empty() && plan_.sums.empty()) return least;
    Expr parts = pool_.integer(kMostParts);
    if (!plan_.sums.empty()) {
      Expr size = pool_.integer(1);
      for (const Expr array : plan_.sums) size = size + element_count(array);
      const Expr cost = cast(size, DType::Float64) * like(work, kWorkPerCopiedElement);
      parts = min(cast(apply(Op::Divide, {work, cost}), DType::Int64),
                  floor_divide(pool_.integer(kMostCopiedElements), size));
      parts = max(min(parts, pool_.integer(kMostCopies)), pool_.integer(1));
    }
    const Expr grain = ceil_divide(ceil_divide(count, parts), least) * least;
    return max(grain, has_loop(plan_.loop.body) ? least : pool_.integer(kLeastTurnsInPart));
  }

  Stmt turns(Expr first, Expr last) const {
    Stmt loop = plan_.loop;
    loop.operands = {begin_ + first * grain_, begin_ + min(last * grain_, end_ - begin_)};
    return loop;
  }

  Expr copied(std::size_t which, Expr unit, Exprs at) const {
    at.insert(at.begin(), unit);
    return element(copies_[which], at);
  }

  void for_each_element(Expr array, const std::function<void(const Exprs&)>& visit) {
    Body body = writer_.capture([&] { writer_.nest(shape_of(array), Order::Any, visit); });
    sharing_.schedule(body);
    writer_.add(std::move(body));
  }

  void run_part(Expr unit, const Exprs& starts) {
    Stmt loop = turns(unit, unit + 1);
    std::vector<Reduction> own = plan_.reductions;
    for (std::size_t i = 0; i < own.size(); ++i) {
      const int variable = writer_.declare(starts[i]);
      rename_variable(loop.body, std::exchange(own[i].variable, variable), variable);
    }
    for (std::size_t i = 0; i < copies_.size(); ++i) {
      const Expr array = plan_.sums[i];
      for_each_element(
          array, [&](const Exprs& at) { writer_.store(copied(i, unit, at), like(array, 0)); });
      Rewriter rewriter([&](Expr x) {
        const bool is_summed = x->kind == Kind::Element && x[0] == array;
        return is_summed ? copied(i, unit, {x->operands.begin() + 1, x->operands.end()}) : x;
      });
      rewrite(loop.body, rewriter);
    }
    writer_.add(sharing_.spread(std::move(loop), own));
    for (std::size_t i = 0; i < own.size(); ++i)
      writer_.store(element(parts_[i], {unit}), writer_.read(own[i].variable));
  }

  Writer& writer_;
  Pool& pool_;
  const Sharing& sharing_;
  const Plan& plan_;
  Expr begin_;
  Expr end_;
  Expr grain_;
  Expr units_;
  Exprs parts_;
  Exprs copies_;
};

/// The part of an array that some turns may write.
struct Box {
  Expr array;
  Exprs low;
  Exprs high;

  Exprs shape() const {
    Exprs lengths;
    for (std::size_t axis = 0; axis < low.size(); ++axis)
      lengths.push_back(max(high[axis] - low[axis] + 1, like(low[axis], 0)));
    return lengths;
  }
};

std::vector<Box> written_boxes(const Program& program, const Scope& scope, const Plan& plan,
                               Expr begin, Expr end) {
  Stmt loop = plan.loop;
  loop.operands = {begin, end};
  std::vector<Box> boxes;
  const Dependences dependences(program, scope, loop);
  for (const Dependences::Access& each : dependences.accesses()) {
    const Expr array = each.array();
    if (!each.stores || std::ranges::count(plan.sums, array) > 0) continue;
    Box box{array, {}, {}};
    for (int axis = 0; axis < rank(array); ++axis) {
      const auto [low, high] = each.in_loop[axis];
      const Expr last = extent(array, axis) - 1;
      box.low.push_back(low ? max(low, like(low, 0)) : like(last, 0));
      box.high.push_back(high ? min(high, last) : last);
    }
    const auto known_box = std::ranges::find(boxes, array, &Box::array);
    if (known_box == boxes.end()) {
      boxes.push_back(std::move(box));
      continue;
    }
    std::ranges::transform(box.low, known_box->low, known_box->low.begin(), min);
    std::ranges::transform(box.high, known_box->high, known_box->high.begin(), max);
  }
  return boxes;
}

/// How many turns to do between two savings. `boxes` are those of the turns from `begin` on.
Expr slab_length(const Plan& plan, const std::vector<Box>& boxes, Expr begin, Expr count) {
  Pool& pool = *count->pool;
  Expr per_turn = pool.integer(0);
  for (const Box& box : boxes) {
    Exprs shape = box.shape();
    const auto moves = [&](Expr length) { return mentions(length, begin); };
    if (std::erase_if(shape, moves) == 0) return count;
    per_turn = per_turn + product_of(pool, shape);
  }
  if (boxes.empty()) return count;
  const Expr saved =
      pool.integer(has_loop(plan.loop.body) ? kSavedForLongTurns : kSavedForShortTurns);
  return max(floor_divide(saved, max(per_turn, pool.integer(1))), pool.integer(kLeastTurnsInSlab));
}

/// The exit that the loop would take if it were interrupted before this turn.
Body interrupted_at(const Stmt& loop, Expr turn) {
  const auto poll = std::ranges::find(loop.body, Is::Poll, &Stmt::is);
  if (poll == loop.body.end()) return {{Is::Return, kAborted}};
  Body body(loop.body.begin(), poll);
  append(body, poll->body);
  Rewriter rewriter;
  rewriter.replace(loop.result(), turn);
  return clone(std::move(body), std::move(rewriter));
}

}  // namespace

Expr has_headroom(const Writer& writer, const std::vector<Reduction>& reductions) {
  Expr all = writer.pool().truth(true);
  for (const Reduction& each : reductions) {
    if (each.by != Reduction::By::Exact) continue;
    const Expr total = writer.read(each.variable);
    all = both(all, both(less(like(total, -kLargestStart), total),
                         less(total, like(total, kLargestStart))));
  }
  return all;
}

void share_statement(Writer& writer, const Sharing& sharing) {
  Launcher launcher(writer, sharing, sharing.original.operands[0], sharing.original.operands[1]);
  const Expr status = launcher.launch();
  writer.emit({.is = Is::Check,
               .operands = {equal(status, like(status, kDone))},
               .body = {{Is::Return, kAborted}}});
  launcher.merge();
}

void share_turns(Writer& writer, const Scope& scope, const Sharing& sharing, int next) {
  Program& program = writer.program();
  Pool& pool = program.pool;
  const Plan& plan = sharing.plan;
  const Stmt& loop = sharing.original;
  const Expr stop = loop.operands[1] - (plan.peels ? 1 : 0);
  const int done = program.labels++;
  const Stmt leave{Is::Leave, done};

  Body slab = writer.capture([&] {
    const Expr begin = writer.read(next, loop.result()->range.hull(stop->range));
    writer.emit(
        make_if(negation(both(less(begin, stop), has_headroom(writer, plan.reductions))), {leave}));
    const auto boxes_until = [&](Expr end) {
      return sharing.may_fail ? written_boxes(program, scope, plan, begin, end)
                              : std::vector<Box>();
    };
    Expr turns = min(stop - begin, slab_length(plan, boxes_until(stop), begin, stop - begin));
    if (!plan.reductions.empty() || !plan.sums.empty()) {
      const Expr most =
          apply(Op::Divide, {like(sharing.turn_work, kMostWorkInSlab), sharing.turn_work});
      turns = min(turns, max(cast(most, DType::Int64), pool.integer(kMostParts * sharing.grain)));
    }
    const Expr end = begin + turns;

    Body restore;
    Body save = writer.capture([&] {
      for (const Box& box : boxes_until(end)) {
        const Expr saved = writer.allocate(box.array->dtype, box.shape());
        const auto copy = [&](bool back) {
          writer.nest(box.shape(), back ? Order::Fixed : Order::Any, [&](const Exprs& at) {
            Exprs place;
            std::ranges::transform(at, box.low, std::back_inserter(place), std::plus());
            const Expr own = element(box.array, place);
            writer.store(back ? own : element(saved, at),
                         writer.load(back ? element(saved, at) : own));
          });
        };
        copy(false);
        append(restore, writer.capture([&] { copy(true); }));
      }
    });
    sharing.schedule(save);
    writer.add(std::move(save));

    Launcher launcher(writer, sharing, begin, end);
    const Expr status = launcher.launch();
    writer.emit({.is = Is::Check,
                 .operands = {less(status, pool.integer(kAborted))},
                 .body = interrupted_at(loop, begin)});
    restore.push_back(leave);
    if (sharing.may_fail)
      writer.emit(make_if(equal(status, pool.integer(kFailed)), std::move(restore)));
    launcher.merge();
    writer.assign(next, end);
  });
  writer.emit(
      {.is = Is::Block, .target = done, .body = {{.is = Is::Loop, .body = std::move(slab)}}});
}

}  // namespace striate::loops
