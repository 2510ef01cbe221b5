// Lowers a loop to SIMD lanes. Its body is first written as for one item of a GPU, and the masker
// that users' kernels go through then turns its branches into masks.

#include <algorithm>

#include "ir/passes/masker.h"
#include "loops/lowering/item.h"

namespace striate::loops {
namespace {

/// A lane loop counts in 32 bits.
constexpr std::int64_t kMostLanes = 1 << 30;
/// The turns of inner loops after which the lanes give up, so that a thread can be interrupted.
constexpr std::int64_t kFuel = 1 << 24;

class LaneLowering final : public ItemLowering {
 public:
  LaneLowering(const Program& program, const Buffers& buffers, ir::Builder& builder,
               Lowering& outer, const Stmt& loop)
      : ItemLowering(program, buffers, builder), outer_(outer), own_(defined_in({loop})) {}

  void run(const Stmt& loop, ir::Value first) {
    bind(loop.result(),
         {DType::Int64, import(first) + ir::convert(builder_.item_id(DType::Int32), DType::Int64)});
    fuel_ = builder_.variable(integer(kFuel), false);
    emit_part(loop.body, true);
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

  void note_failure() override { set_status(kFailed); }

  void emit(const Stmt& stmt) override {
    if (stmt.is != Is::Poll) return ItemLowering::emit(stmt);
    const ir::Value left = builder_.read(fuel_) - 1;
    builder_.assign(fuel_, left);
    fail_if(left < 0);
  }

  Lowering& outer_;
  const Symbols own_;
  std::vector<std::pair<ir::Id, ir::Value>> imports_;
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
  LaneLowering lowering(program, buffers, items, outer, loop);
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
