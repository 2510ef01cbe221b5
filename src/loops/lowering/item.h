#pragma once

#include "loops/lowering/lowering.h"

namespace striate::loops {

/// Lowers statements for an item of a GPU, which has no jumps. It sets a label's flag, and skips
/// the statements up to that label.
class ItemLowering : public Lowering {
 protected:
  using Lowering::Lowering;

  /// A failure in the body ends it, and no more.
  void emit_part(const Body& body, bool is_per_item);
  virtual void emit(const Stmt& stmt);
  void fail_if(ir::Value condition);
  virtual void note_failure() = 0;
  /// Called at the end of each block, with its statements.
  virtual void close(std::span<const Stmt> /*body*/) {}

 private:
  ir::Value overflows(Expr x) override;
  ir::Value has_left(const std::set<int>& labels);
  void emit_body(std::span<const Stmt> body);
  void emit_block(ir::Value condition, std::span<const Stmt> body);
  void emit_loop(const Stmt& loop);

  std::map<int, ir::Value> flags_;
};

}  // namespace striate::loops
