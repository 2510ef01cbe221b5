// What the items of a group do together. Where a device has no shuffles, sub-groups meet in local
// memory.

#include "core/error.h"
#include "core/layout.h"
#include "ir/register.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

using ir::Code;

/// A user's group, whose last sub-group may be short. Every item must reach each call.
class Group {
 public:
  explicit Group(State& state)
      : builder_(state.builder),
        exchange_(state.exchange),
        size_(state.builder.kernel().group_size),
        item_(state.item),
        member_(item_ & (kSubGroupSize - 1)),
        first_(item_ - member_),
        native_(state.setting.target.shuffles && size_ % kSubGroupSize == 0) {}

  /// This item's index in its sub-group.
  Value member() const { return member_; }
  /// The number of items in this item's sub-group.
  Value width() const {
    return size_ % kSubGroupSize == 0 ? item_.like(kSubGroupSize)
                                      : min(size_ - first_, kSubGroupSize);
  }

  /// The `x` of another member of the sub-group, which must exist.
  ir::Number shuffle(const ir::Number& x, Value other) {
    if (native_) return shuffle_from(x, other, ir::memory_type(x.re.type()));
    exchange_.write(item_, x);
    builder_.barrier();
    const ir::Number result = exchange_.read(first_ + other, x.dtype);
    builder_.barrier();
    return result;
  }

  ir::Number combine(Collective kind, Team team, Op op, const ir::Number& x,
                     const ir::Number& identity) {
    const ir::Number inclusive = native_ ? scan_by_shuffles(op, x) : scan_in_local_memory(op, x);
    ir::Number own = inclusive;
    if (kind == Collective::ExclusiveScan)
      own = select(member_ == 0, identity, shuffle(inclusive, max(member_ - 1, 0)));
    if (team == Team::SubGroup)
      return kind == Collective::Reduce ? shuffle(inclusive, width() - 1) : own;

    // Every item goes over the sub-groups' totals, so a reduction is known to be uniform.
    const Value sub_group = item_ >> 5;
    exchange_.write(sub_group, inclusive, member_ == width() - 1);
    builder_.barrier();
    const ir::Register total(identity, kind != Collective::Reduce);
    builder_.loop(item_.like(0), item_.like(static_cast<double>(ceil_div(size_, kSubGroupSize))),
                  [&](Value other) {
                    const ir::Number before = total.read();
                    const ir::Number next = join(op, before, exchange_.read(other, x.dtype));
                    total.assign(select(kind == Collective::Reduce ? Value{} : other < sub_group,
                                        next, before));
                  });
    builder_.barrier();
    return kind == Collective::Reduce ? total.read() : join(op, total.read(), own);
  }

 private:
  ir::Number scan_by_shuffles(Op op, const ir::Number& x) {
    const auto fetch = [&](const ir::Number& own, Value other) {
      return shuffle(own, max(other, 0));
    };
    return ir::SubGroupScan{op, member_, fetch}.unrolled(x);
  }

  /// One item scans each sub-group, which takes fewer barriers than doubling would.
  ir::Number scan_in_local_memory(Op op, const ir::Number& x) {
    exchange_.write(item_, x);
    builder_.barrier();
    const Value start = exactly(Code::Mul, item_, item_.like(kSubGroupSize));
    builder_.when(start < size_, [&] {
      builder_.loop(item_.like(1), item_.like(std::min(size_, kSubGroupSize)), [&](Value step) {
        const Value at = exactly(Code::Add, start, step);
        const Value exists = size_ % kSubGroupSize == 0 ? Value{} : at < size_;
        const ir::Number before =
            exchange_.read(exactly(Code::Sub, at, at.like(1)), x.dtype, exists);
        exchange_.write(at, join(op, before, exchange_.read(at, x.dtype, exists)), exists);
      });
    });
    builder_.barrier();
    const ir::Number result = exchange_.read(item_, x.dtype);
    builder_.barrier();
    return result;
  }

  ir::Builder& builder_;
  ir::Exchange& exchange_;
  int size_;
  Value item_;
  Value member_;
  /// The first item of this item's sub-group.
  Value first_;
  bool native_;
};

ir::Number identity_of(State& state, Op op, DType dtype) {
  ir::Builder& builder = state.builder;
  const DType type = ir::register_type(dtype);
  const Value zero = builder.constant(type, 0);
  ir::Number identity{dtype, zero, is_complex(dtype) ? zero : Value{}};
  switch (op) {
    case Op::Add:
    case Op::BitwiseOr:
    case Op::BitwiseXor:
    case Op::LogicalOr:
    case Op::LogicalXor: return identity;
    case Op::Multiply:
    case Op::LogicalAnd: return {dtype, zero.like(1), identity.im};
    case Op::BitwiseAnd: return {dtype, ~zero};
    case Op::Minimum:
      return map_parts(identity, [&](Value, int) { return ir::highest(builder, type); });
    case Op::Maximum:
      return map_parts(identity, [&](Value, int) { return ir::lowest(builder, type); });
    default: state.fail(fmt::format("items cannot be combined with {}", name(op)));
  }
}

/// On a GPU an item that skips a barrier counts as arrived only if it then ends. One that goes on
/// to another barrier would meet the wrong one.
void check_attendance(State& state) {
  if (!state.setting.target.items_as_lanes && !state.setting.target.checks_races) return;
  const Value mask = state.scopes.back().mask;
  if (mask.present()) state.facts.learn(state.facts.skips_barriers);
  if (!state.skipped.present()) return;
  const Value skipped = state.builder.read(state.skipped);
  state.report(skipped, {Sender::Kind::Value, state.place(),
                         "an item has come to this barrier after it skipped one that others of its "
                         "group reached"});
  if (!mask.present()) return;
  const Number anyone = state.tracer.collective(Collective::Reduce, Team::Group, Op::LogicalOr,
                                                state.tracer.constant(true));
  state.builder.assign(state.skipped, skipped | (state.truth(anyone) & ~mask));
}

/// One item of each group adds to the counter, and spins until all groups have.
void meet_at(State& state, View counter) {
  Tracer& tracer = state.tracer;
  // An item that has returned, or is masked off, still stands for its group.
  const Value mask = std::exchange(state.scopes.back().mask, {});
  const Value alive = std::exchange(state.alive, {});
  const Number one = tracer.constant(1);
  Number groups = one;
  for (int axis = 0; axis < tracer.rank(); ++axis)
    groups = state.apply(Op::Multiply, groups, tracer.position(Position::GroupCount, axis));
  state.builder.barrier();
  tracer.begin_if(state.apply(Op::Less, tracer.local_linear_id(), one));
  const Number ticket = tracer.atomic(Atomic::Add, counter, one, {}, MemoryOrder::AcqRel);
  const Number round = state.apply(Op::FloorDivide, ticket, groups);
  const Number goal = state.apply(Op::Multiply, state.apply(Op::Add, round, one), groups);
  tracer.begin_loop();
  const Number arrived = tracer.atomic(Atomic::Load, counter, one, {}, MemoryOrder::Acquire);
  tracer.loop_while(state.apply(Op::Less, arrived, goal));
  tracer.end_loop();
  tracer.end_if();
  state.builder.barrier();
  state.alive = alive;
  state.scopes.back().mask = mask;
}

}  // namespace

void Tracer::barrier(Team team) {
  state_->converge("a barrier");
  if (team == Team::Group) check_attendance(*state_);
  state_->builder.barrier();
  // Under a mask, a vote would miss the items that are alive elsewhere.
  if (!state_->attended.present() || state_->scopes.back().mask.present()) return;
  const Number anyone = collective(Collective::Reduce, Team::Group, Op::LogicalOr, constant(true));
  state_->builder.assign(state_->attended, state_->truth(anyone));
}

bool Tracer::meets_at_counter() const {
  return state_->setting.target.forward_progress == device::ForwardProgress::ByTurns;
}

void Tracer::grid_barrier(std::optional<View> counter) {
  state_->converge("a grid barrier");
  if (counter && meets_at_counter()) return meet_at(*state_, *counter);
  if (!state_->setting.device.has("grid_barrier")) {
    fail(fmt::format("{} has no grid barrier; split the kernel in two launches",
                     state_->setting.device.name));
  }
  state_->has_grid_barrier = true;
  state_->builder.grid_barrier();
}

Number Tracer::collective(Collective kind, Team team, Op op, Number x) {
  State& state = *state_;
  state.converge("a collective");
  // As in `sum`, booleans are counted.
  if (op == Op::Add && dtype(x) == DType::Bool) x = cast(x, DType::Int64, true);
  const Number sample = state.apply(op, x, x);
  const DType type = dtype(sample);
  const ir::Number identity = identity_of(state, op, type);
  const ir::Number own = select(state.mask(), state.converted(x, type), identity);
  return state.add(Group(state).combine(kind, team, op, own, identity), weak(sample));
}

Number Tracer::shuffle(Shuffle kind, Number x, Number where) {
  State& state = *state_;
  state.converge("a shuffle");
  if (!is_integer(dtype(where)))
    fail(fmt::format("a position must be an integer, not {}", striate::name(dtype(where))));
  Group group(state);
  const Value member = group.member();
  const Value given = state.converted(where, DType::Int32).re;
  const Value source = kind == Shuffle::From   ? given & (kSubGroupSize - 1)
                       : kind == Shuffle::Up   ? member - given
                       : kind == Shuffle::Down ? member + given
                                               : member ^ given;
  const Value position = select((source >= 0) & (source < group.width()), source, member);
  return state.add(group.shuffle(state.converted(x, dtype(x)), position), weak(x));
}

Number Tracer::ballot(Number condition) {
  State& state = *state_;
  state.converge("a vote");
  const Value bit = convert(state.truth(condition), DType::UInt32)
                    << convert(Group(state).member(), DType::UInt32);
  return collective(Collective::Reduce, Team::SubGroup, Op::BitwiseOr,
                    state.add(ir::Number{DType::UInt32, bit}));
}

}  // namespace striate::trace
