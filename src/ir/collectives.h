#pragma once

#include <map>

#include "ir/scalar/number.h"

/// How the items of a group pass numbers to each other and scan them, for both the primitives and
/// users' kernels. A *member* is an item's place in its sub-group, as an Int32.
namespace striate::ir {

/// `op` on two numbers of one dtype, in that dtype.
Number join(Op op, const Number& a, const Number& b);

/// Local memory with a slot for each item of the group, through which items pass numbers. All the
/// collectives of a kernel take turns with one Exchange, which declares a buffer when a type first
/// needs it. The caller places the barriers.
class Exchange {
 public:
  void write(Value slot, const Number& x, Value mask = {});
  /// The number last written to the slot, which must have this dtype.
  Number read(Value slot, DType dtype, Value mask = {});

 private:
  int buffer(Builder& builder, DType dtype, int part);

  /// By the type of the elements, and the part of a number that they hold.
  std::map<std::pair<DType, int>, int> buffers_;
};

/// Fetches another member's `x` by the device's shuffles. Each part travels as the type `carrier`,
/// which must be able to hold it. Every item of a whole sub-group must reach the call.
Number shuffle_from(const Number& x, Value member, DType carrier);

/// The inclusive scan of a sub-group by doubling (Hillis and Steele). It joins the operands in the
/// members' order, so `op` need not commute. Every item must reach each call.
struct SubGroupScan {
  Op op;
  /// This item's index in its sub-group.
  Value member;
  /// Gives the `x` of another member. For a negative index it may give any member's.
  std::function<Number(const Number& x, Value member)> fetch;

  Number unrolled(Number x) const;
  /// Gives the same bits as `unrolled` from a loop, so that `fetch` is emitted only once.
  Number in_loop(const Number& x) const;
};

}  // namespace striate::ir
