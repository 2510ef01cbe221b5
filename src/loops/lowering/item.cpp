#include "loops/lowering/item.h"

#include <algorithm>
#include <utility>

namespace striate::loops {
namespace {

/// The label that a failure leaves by.
constexpr int kPart = -1;

bool may_fail(const Stmt& stmt) {
  if (stmt.is == Is::PerItem) return false;
  return stmt.is_exit() || stmt.is == Is::Return || std::ranges::any_of(stmt.body, may_fail) ||
         std::ranges::any_of(stmt.orelse, may_fail);
}

std::set<int> ways_out(const Stmt& stmt) {
  std::set<int> labels = outer_labels({stmt});
  if (may_fail(stmt)) labels.insert(kPart);
  return labels;
}

}  // namespace

ir::Value ItemLowering::overflows(Expr x) {
  const ir::Value a = value(x[0]);
  const ir::Value b = value(x[1]);
  if (x->op == Op::Add) return ((a ^ (a + b)) & (b ^ (a + b))) < 0;
  if (x->op == Op::Subtract) return ((a ^ b) & (a ^ (a - b))) < 0;
  // A false alarm only makes the loop run again in order.
  return ir::abs(ir::convert(a, DType::Float64) * ir::convert(b, DType::Float64)) >= 0x1p62;
}

ir::Value ItemLowering::has_left(const std::set<int>& labels) {
  ir::Value any;
  for (const int label : labels) {
    const ir::Value flag = builder_.read(flags_.at(label));
    any = any.present() ? any | flag : flag;
  }
  return any;
}

void ItemLowering::fail_if(ir::Value condition) {
  builder_.when(condition, [&] {
    note_failure();
    builder_.assign(flags_.at(kPart), truth(true));
  });
}

void ItemLowering::emit_part(const Body& body, bool is_per_item) {
  const bool was_per_item = std::exchange(is_per_item_, is_per_item);
  const ir::Value outer =
      std::exchange(flags_[kPart], builder_.variable(truth(false), is_per_item));
  emit_body(body);
  flags_[kPart] = outer;
  is_per_item_ = was_per_item;
}

void ItemLowering::emit_body(std::span<const Stmt> body) {
  scoped([&] {
    for (std::size_t i = 0; i < body.size(); ++i) {
      emit(body[i]);
      const std::set<int> labels = ways_out(body[i]);
      if (!labels.empty() && i + 1 < body.size())
        return emit_block(~has_left(labels), body.subspan(i + 1));
    }
  });
}

void ItemLowering::emit_block(ir::Value condition, std::span<const Stmt> body) {
  builder_.when(condition, [&] {
    emit_body(body);
    close(body);
  });
}

void ItemLowering::emit_loop(const Stmt& loop) {
  const std::set<int> labels = ways_out(loop);
  const auto emit_turn = [&](ir::Value counter) {
    scoped([&] {
      if (loop.is == Is::For) bind(loop.result(), {DType::Int64, counter});
      emit_body(loop.body);
    });
    if (!labels.empty()) builder_.exit_if(has_left(labels));
    close(loop.body);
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
  builder_.end();
}

void ItemLowering::emit(const Stmt& stmt) {
  switch (stmt.is) {
    case Is::For:
    case Is::Loop: return emit_loop(stmt);
    case Is::Check: return fail_if(~value(stmt.operands[0]));
    case Is::Return: return fail_if(truth(true));
    case Is::Leave: return builder_.assign(flags_.at(stmt.target), truth(true));
    case Is::PerItem: return emit_part(stmt.body, true);
    case Is::Barrier: return builder_.barrier();
    case Is::Block:
      flags_[stmt.target] = builder_.variable(truth(false), is_per_item_);
      return emit_body(stmt.body);
    case Is::If: {
      const ir::Value condition = value(stmt.operands[0]);
      emit_block(condition, stmt.body);
      return emit_block(~condition, stmt.orelse);
    }
    default: return emit_plain(stmt);
  }
}

}  // namespace striate::loops
