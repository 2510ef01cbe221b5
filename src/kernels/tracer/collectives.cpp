// What the items of a group do together. Where a device has no shuffles, sub-groups meet in local
// memory.

#include "core/error.h"
#include "core/layout.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

using ir::Code;

template <class Function>
ir::Number each_part(const ir::Number& x, const Function& function) {
  const Value re = function(x.re, 0);
  return {x.dtype, re, x.im.present() ? function(x.im, 1) : Value{}};
}

class Group {
 public:
  explicit Group(State& state)
      : state_(state),
        builder_(state.builder),
        size_(state.builder.kernel().group_size),
        item_(state.item),
        member_(item_ & (kSubGroupSize - 1)),
        first_(item_ - member_),
        native_(state.setting.target.shuffles && size_ % kSubGroupSize == 0) {}

  Value member() const { return member_; }
  /// Items in this one's sub-group.
  Value width() const {
    return size_ % kSubGroupSize == 0 ? item_.like(kSubGroupSize)
                                      : min(size_ - first_, kSubGroupSize);
  }

  /// The value of the sub-group's item at `position`, which exists.
  ir::Number from(const ir::Number& x, Value position) {
    if (native_) {
      return each_part(x, [&](Value part, int) {
        const DType type = part.type() == DType::Bool ? DType::UInt8 : part.type();
        return convert(builder_.shuffle_from(convert(part, type), position), part.type());
      });
    }
    write(x, item_);
    builder_.barrier();
    const ir::Number result = read(x, first_ + position);
    builder_.barrier();
    return result;
  }

  ir::Number combine(Collective kind, Team team, Op op, const ir::Number& x,
                     const ir::Number& identity) {
    op_ = op;
    const ir::Number inclusive = scan_sub_group(x);
    ir::Number own = inclusive;
    if (kind == Collective::ExclusiveScan)
      own = select(member_ == 0, identity, from(inclusive, max(member_ - 1, 0)));
    if (team == Team::SubGroup)
      return kind == Collective::Reduce ? from(inclusive, width() - 1) : own;

    // Every item goes over the sub-groups' totals, so a reduction is known to be uniform.
    const Value number = item_ >> 5;
    write(inclusive, number, member_ == width() - 1);
    builder_.barrier();
    const ir::Number total = each_part(identity, [&](Value part, int) {
      return builder_.variable(part, kind != Collective::Reduce);
    });
    const auto now = [&] {
      return each_part(total, [&](Value slot, int) { return builder_.read(slot); });
    };
    builder_.loop(item_.like(0), item_.like(static_cast<double>(ceil_div(size_, kSubGroupSize))),
                  [&](Value other) {
                    const ir::Number before = now();
                    const ir::Number next =
                        select(kind == Collective::Reduce ? Value{} : other < number,
                               join(before, read(x, other)), before);
                    builder_.assign(total.re, next.re);
                    if (total.im.present()) builder_.assign(total.im, next.im);
                  });
    builder_.barrier();
    return kind == Collective::Reduce ? now() : join(now(), own);
  }

 private:
  ir::Number join(const ir::Number& a, const ir::Number& b) const {
    return ir::apply(op_, std::array{a, b});
  }

  int scratch(Value part, int which) {
    const DType type = part.type() == DType::Bool ? DType::UInt8 : part.type();
    const auto [entry, fresh] = state_.scratch.try_emplace({type, which});
    if (fresh) entry->second = builder_.local_buffer(type, size_);
    return entry->second;
  }
  void write(const ir::Number& x, Value index, Value mask = {}) {
    each_part(x, [&](Value part, int which) {
      const int buffer = scratch(part, which);
      builder_.store(buffer, index, convert(part, builder_.kernel().buffers[buffer].type), mask);
      return part;
    });
  }
  ir::Number read(const ir::Number& like, Value index, Value mask = {}) {
    return each_part(like, [&](Value part, int which) {
      return convert(builder_.load(scratch(part, which), index, mask), part.type());
    });
  }

  ir::Number scan_sub_group(ir::Number x) {
    if (native_) {
      for (int distance = 1; distance < kSubGroupSize; distance *= 2) {
        x = select(member_ >= distance, join(from(x, max(member_ - distance, 0)), x), x);
      }
      return x;
    }
    // One item scans each sub-group, which takes fewer barriers than doubling would.
    write(x, item_);
    builder_.barrier();
    const Value start = exactly(Code::Mul, item_, item_.like(kSubGroupSize));
    builder_.when(start < size_, [&] {
      builder_.loop(item_.like(1), item_.like(std::min(size_, kSubGroupSize)), [&](Value step) {
        const Value at = exactly(Code::Add, start, step);
        const Value exists = size_ % kSubGroupSize == 0 ? Value{} : at < size_;
        const ir::Number before = read(x, exactly(Code::Sub, at, at.like(1)), exists);
        write(join(before, read(x, at, exists)), at, exists);
      });
    });
    builder_.barrier();
    const ir::Number result = read(x, item_);
    builder_.barrier();
    return result;
  }

  State& state_;
  ir::Builder& builder_;
  int size_;
  Value item_;
  Value member_;
  /// The first item of this one's sub-group.
  Value first_;
  bool native_;
  Op op_ = Op::Add;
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
      return each_part(identity, [&](Value, int) { return ir::highest(builder, type); });
    case Op::Maximum:
      return each_part(identity, [&](Value, int) { return ir::lowest(builder, type); });
    default: state.fail(fmt::format("items cannot be combined with {}", name(op)));
  }
}

}  // namespace

void Tracer::barrier() {
  state_->converge("a barrier", false);
  state_->builder.barrier();
  if (!state_->attended.present()) return;
  const Number anyone = collective(Collective::Reduce, Team::Group, Op::LogicalOr, constant(true));
  state_->builder.assign(state_->attended, state_->truth(anyone));
}

void Tracer::grid_barrier() {
  state_->converge("a grid barrier", false);
  if (!state_->setting.device.has("grid_barrier")) {
    fail(fmt::format("{} has no grid barrier; split the kernel in two launches",
                     state_->setting.device.name));
  }
  state_->has_grid_barrier = true;
  state_->builder.grid_barrier();
}

Number Tracer::collective(Collective kind, Team team, Op op, Number x) {
  State& state = *state_;
  state.converge("a collective", true);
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
  state.converge("a shuffle", true);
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
  return state.add(group.from(state.converted(x, dtype(x)), position), weak(x));
}

Number Tracer::ballot(Number condition) {
  State& state = *state_;
  state.converge("a vote", true);
  const Value bit = convert(state.truth(condition), DType::UInt32)
                    << convert(Group(state).member(), DType::UInt32);
  return collective(Collective::Reduce, Team::SubGroup, Op::BitwiseOr,
                    state.add(ir::Number{DType::UInt32, bit}));
}

}  // namespace striate::trace
