#pragma once

#include "ops/primitives/kernel_writer.h"

namespace striate::primitives {

using ir::kSubGroupSize;

/// What the items of a primitive's group do together. All of them must reach each call, and its
/// sub-groups are whole. Where the device has no shuffles, they meet in local memory.
class GroupOps {
 public:
  explicit GroupOps(KernelWriter& writer);

  /// Items in the group, and sub-groups.
  const int size;
  const int sub_groups;
  /// This item's place in the group and in its sub-group, and that sub-group's number, as Int32.
  const Value item;
  const Value member;
  const Value sub_group;

  /// The number that another member of the sub-group has. `other` wraps around.
  Number shuffle(const Number& x, Value other);
  /// A UInt32 with a bit for each member whose Int32, of `bits` bits, equals this one's.
  Value match(Value x, int bits);
  /// Likewise for each member in which the condition holds.
  Value ballot(Value condition);
  /// How many of those members are below this one, as an Int32.
  Value count_below(Value members) const;

  /// The running results of `op` over the sub-group.
  Number scan_sub_group(Op op, const Number& x);

  struct Totals {
    /// Of the sub-groups before this one; it means nothing in the first.
    Number before;
    Number all;
  };
  /// Joins the numbers that each sub-group has in its last member.
  Totals join_sub_groups(Op op, const Number& x);
  /// The number that the first item has.
  Number broadcast(const Number& x);

 private:
  /// Puts each item's number in local memory, for the others to read.
  void publish(const Number& x);

  KernelWriter& writer_;
  ir::Builder& builder_;
  ir::Exchange exchange_;
};

/// Local memory for integers or floats, which takes masks.
class Local {
 public:
  Local(KernelWriter& writer, DType type, std::int64_t size)
      : builder_(writer.builder), id_(builder_.local_buffer(type, size)) {}

  Value operator[](Value index) const { return builder_.load(id_, index); }
  void set(Value index, Value value, Value mask = {}) const {
    builder_.store(id_, index, value, mask);
  }
  /// Atomically. Gives the old value.
  Value add(Value index, Value value, Value mask = {}) const {
    return builder_.atomic(ir::AtomicKind::Add, id_, index, value, mask);
  }

 private:
  ir::Builder& builder_;
  int id_;
};

}  // namespace striate::primitives
