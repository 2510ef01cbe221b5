#pragma once

#include "loops/tracer/replay.h"

namespace striate::loops {

/// Gives a kernel the array operations of this folder. The operands of one are brought into a
/// `Trace`, it is traced there, and `finish` moves its statements to the kernel.
///
/// A short result is stored in variables. A long one stays a formula, which is computed where it is
/// used, until a trace finds that it must be stored.
class KernelArrays {
 public:
  KernelArrays(trace::Tracer& kernel, Trace& trace);

  Number number(trace::Number x);
  Tensor tensor(trace::View view);
  std::variant<trace::Number, trace::View> finish(const std::optional<Value>& result);

 private:
  struct Formula {
    Tensor tensor;
    std::set<int> memories;
    int epoch;
  };

  /// `words` are the launch words that bound it.
  Expr expression(trace::Number x, std::set<int> words = {});
  Expr position(trace::Number x);
  Tensor stored_tensor(trace::View view);
  Expr whole_array(trace::View root);
  trace::View view_of(const Tensor& x);

  trace::State& state_;
  Trace& trace_;
  Replay replay_;
  /// By the kernel's value.
  std::map<ir::Id, std::pair<trace::Number, Expr>> symbols_;
  std::vector<std::pair<trace::Number, Expr>> positions_;
  /// By the kernel's view.
  std::map<int, Formula> formulas_;

  // Of the operation at hand.
  std::set<int> memories_;
  ir::Value valid_;
  /// The sites of the formulas that it has copied to memory.
  std::set<std::uint64_t> copied_;
};

}  // namespace striate::loops
