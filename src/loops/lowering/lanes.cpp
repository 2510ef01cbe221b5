// Lowers a loop to SIMD lanes. Its body is first written as for one item of a GPU, and the masker
// that users' kernels go through then turns its branches into masks.

#include <algorithm>

#include "ir/passes/masker.h"
#include "loops/lowering/lowering.h"

namespace striate::loops {
namespace {

/// A lane loop counts in 32 bits.
constexpr std::int64_t kMostLanes = 1 << 30;
/// The turns of inner loops after which the lanes give up, so that a thread can be interrupted.
constexpr std::int64_t kFuel = 1 << 24;
/// The label that a failure leaves by.
constexpr int kTurn = -1;

std::set<int> ways_out(const Stmt& stmt) {
  const Body alone{stmt};
  std::set<int> labels = outer_labels(alone);
  if (has(alone, [](const Stmt& each) { return each.is_exit() || each.is == Is::Return; }))
    labels.insert(kTurn);
  return labels;
}

/// An item has no jumps. It sets a label's flag, and skips the statements up to that label.
class ItemLowering final : public Lowering {
 public:
  ItemLowering(const Program& program, const Buffers& buffers, ir::Builder& builder,
               Lowering& outer, const Stmt& loop)
      : Lowering(program, buffers, builder), outer_(outer), own_(defined_in({loop})) {}

  void run(const Stmt& loop, ir::Value first) {
    bind(loop.result(),
         {DType::Int64, import(first) + ir::convert(builder_.item_id(DType::Int32), DType::Int64)});
    fuel_ = builder_.variable(integer(kFuel), false);
    flags_[kTurn] = builder_.variable(truth(false));
    emit(loop.body);
  }

  /// Its arguments, and their values outside.
  const std::vector<std::pair<ir::Id, ir::Value>>& imports() const { return imports_; }

  ir::Number read(int variable) override {
    return is_declared(variable) ? Lowering::read(variable) : import(outer_.read(variable));
  }

 private:
  ir::Value import(ir::Value outside) {
    return {&builder_, imports_.emplace_back(builder_.argument(outside.type()).id, outside).first};
  }
  ir::Number import(const ir::Number& outside) {
    return ir::map_parts(outside, [&](ir::Value part, int) { return import(part); });
  }

  ir::Number compute(Expr x) override {
    if (x->kind == Kind::Constant || mentions(x, own_)) return Lowering::compute(x);
    return import(outer_.number(x));
  }

  ir::Value overflows(Expr x) override {
    const ir::Value a = value(x[0]);
    const ir::Value b = value(x[1]);
    if (x->op == Op::Add) return ((a ^ (a + b)) & (b ^ (a + b))) < 0;
    if (x->op == Op::Subtract) return ((a ^ b) & (a ^ (a - b))) < 0;
    // A false alarm only makes the loop run again in order.
    return ir::abs(ir::convert(a, DType::Float64) * ir::convert(b, DType::Float64)) >= 0x1p62;
  }

  ir::Value has_left(const std::set<int>& labels) {
    ir::Value any;
    for (const int label : labels) {
      const ir::Value flag = builder_.read(flags_.at(label));
      any = any.present() ? any | flag : flag;
    }
    return any;
  }

  void fail_if(ir::Value condition) {
    builder_.when(condition, [&] {
      set_status(kFailed);
      builder_.assign(flags_.at(kTurn), truth(true));
    });
  }

  void emit(std::span<const Stmt> body) {
    scoped([&] {
      for (std::size_t i = 0; i < body.size(); ++i) {
        emit(body[i]);
        const std::set<int> labels = ways_out(body[i]);
        if (labels.empty() || i + 1 == body.size()) continue;
        return builder_.when(~has_left(labels), [&] { emit(body.subspan(i + 1)); });
      }
    });
  }

  void emit_loop(const Stmt& loop) {
    const std::set<int> labels = ways_out(loop);
    const auto emit_turn = [&](ir::Value counter) {
      scoped([&] {
        if (loop.is == Is::For) bind(loop.result(), {DType::Int64, counter});
        emit(loop.body);
      });
    };
    ir::Value next;
    ir::Value end;
    if (loop.is == Is::For) {
      const ir::Value begin = value(loop.operands[0]);
      end = value(loop.operands[1]);
      if (labels.empty() && !builder_[begin].varying && !builder_[end].varying)
        return builder_.loop(begin, end, emit_turn);
      next = builder_.variable(begin, builder_[begin].varying);
    }
    builder_.begin_loop();
    const ir::Value counter = next.present() ? builder_.read(next) : next;
    if (next.present()) {
      builder_.exit_if(counter >= end);
      builder_.assign(next, counter + 1);
    }
    emit_turn(counter);
    if (!labels.empty()) builder_.exit_if(has_left(labels));
    builder_.end();
  }

  void emit(const Stmt& stmt) {
    switch (stmt.is) {
      case Is::For:
      case Is::Loop: return emit_loop(stmt);
      case Is::Check: return fail_if(~value(stmt.operands[0]));
      case Is::Return: return fail_if(truth(true));
      case Is::Leave: return builder_.assign(flags_.at(stmt.target), truth(true));
      case Is::Block: flags_[stmt.target] = builder_.variable(truth(false)); return emit(stmt.body);
      case Is::Poll: {
        const ir::Value left = builder_.read(fuel_) - 1;
        builder_.assign(fuel_, left);
        return fail_if(left < 0);
      }
      case Is::If: {
        const ir::Value condition = value(stmt.operands[0]);
        builder_.when(condition, [&] { emit(stmt.body); });
        return builder_.when(~condition, [&] { emit(stmt.orelse); });
      }
      default: return emit_plain(stmt);
    }
  }

  Lowering& outer_;
  const Symbols own_;
  std::vector<std::pair<ir::Id, ir::Value>> imports_;
  std::map<int, ir::Value> flags_;
  ir::Value fuel_;
};

void lower_part(const Program& program, const Buffers& buffers, ir::Builder& builder,
                Lowering& outer, const Stmt& loop, ir::Value first, ir::Value count) {
  ir::Builder items("turn", kMostLanes);
  ir::Kernel& properties = items.kernel();
  properties.buffers = builder.kernel().buffers;
  properties.passed_buffers = builder.kernel().passed_buffers;
  properties.row_length = kMostLanes;
  properties.ordered_accesses = true;
  ItemLowering lowering(program, buffers, items, outer, loop);
  lowering.run(loop, first);
  const ir::Kernel turn = std::move(items).finish();

  ir::Masker masker(turn, builder);
  for (const auto& [argument, value] : lowering.imports()) masker.bind(argument, value);
  builder.lanes(count, [&](ir::Value lane) {
    masker.set_item(count.like(0), lane);
    masker.copy(turn.body);
  });
}

}  // namespace

void lower_lanes(const Program& program, const Buffers& buffers, ir::Builder& builder,
                 Lowering& outer, const Stmt& loop) {
  const ir::Value begin = outer.value(loop.operands[0]);
  const Expr count = loop.operands[1] - loop.operands[0];
  const Interval counters = loop.result()->range;
  const bool is_short = count->range.high <= INT32_MAX || Interval{0, INT32_MAX}.contains(counters);
  if (is_short)
    return lower_part(program, buffers, builder, outer, loop, begin, outer.value(count));
  const ir::Value turns = outer.value(count);
  builder.loop(turns.like(0), turns, turns.like(kMostLanes), [&](ir::Value done) {
    lower_part(program, buffers, builder, outer, loop, begin + done,
               ir::min(turns - done, kMostLanes));
  });
}

}  // namespace striate::loops
