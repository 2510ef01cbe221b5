#include "ops/primitives/running_total.h"

#include "fusion/schedules/reducer.h"

namespace striate::primitives {

RunningTotal::RunningTotal(KernelWriter& writer, Op op, DType dtype, bool compensates) : op_(op) {
  if (!compensates || op != Op::Add || !is_inexact(dtype) || dtype == DType::Float16) return;
  const Value zero = writer.builder.constant(real_type(dtype), 0);
  lost_.emplace(Number{dtype, zero, is_complex(dtype) ? zero : Value{}});
}

Number RunningTotal::operator()(const Number& running, const Number& next) const {
  if (!lost_) return join(op_, running, next);
  Number result = running;
  Number lost = lost_->read();
  for (int i = 0; i < ir::part_count(result.dtype); ++i) {
    const auto [sum, error] = fusion::two_sum(part(running, i), part(next, i));
    part(result, i) = sum;
    part(lost, i) = part(lost, i) + error;
  }
  lost_->assign(lost);
  return result;
}

Number RunningTotal::finish(Number running) const {
  if (!lost_) return running;
  const Number lost = lost_->read();
  for (int i = 0; i < ir::part_count(running.dtype); ++i) {
    // Adding +0 would change a sum of -0, and what was lost is NaN once the sum is infinite.
    Value& sum = part(running, i);
    sum = select(abs(part(lost, i)) > 0, sum + part(lost, i), sum);
  }
  return running;
}

}  // namespace striate::primitives
