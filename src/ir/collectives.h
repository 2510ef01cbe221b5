#pragma once

#include <map>

#include "ir/scalar/number.h"

/// How the items of a group pass numbers to each other and scan them, for both the primitives and
/// users' kernels. A *member* is an item's place in its sub-group, as an Int32.
namespace striate::ir {

/// `op` on two numbers of one dtype, in that dtype.
Number join(Op op, const Number& a, const Number& b);

/// Local memory with a slot for each item of the group, through which items pass numbers. All the
/// collectives of a kernel take turns with one, which declares a buffer when a type first needs it.
/// The caller places the barriers.
class Exchange {
 public:
  void write(Value slot, const Number& x, Value mask = {});
  /// The number last written there, which has this dtype.
  Number read(Value slot, DType dtype, Value mask = {});

 private:
  int buffer(Builder& builder, DType dtype, int part);

  /// By the type of the elements, and the part of a number that they hold.
  std::map<std::pair<DType, int>, int> buffers_;
};

/// The number that a member has, by the device's shuffles. Each part travels as a `carrier`, which
/// can hold it. Every item of a whole sub-group must reach the call.
Number shuffle_from(const Number& x, Value member, DType carrier);

/// The inclusive scan of a sub-group by doubling (Hillis and Steele). It joins the operands in the
/// members' order, so `op` need not commute. Every item must reach each call.
struct SubGroupScan {
  Op op;
  /// This item's place.
  Value member;
  /// Gives the `x` of another member. For a negative one it may give that of any.
  std::function<Number(const Number& x, Value member)> fetch;

  Number unrolled(Number x) const;
  /// The same bits from a loop, whose text has `fetch` only once.
  Number in_loop(const Number& x) const;
};

}  // namespace striate::ir
