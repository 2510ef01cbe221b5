#pragma once

#include "ops/primitives/kernel_writer.h"

namespace striate::primitives {

using ir::kSubGroupSize;

/// The collective operations of a primitive's group. All its items must reach each call, and its
/// sub-groups must be whole. Where the device has no shuffles, items exchange through local memory.
class GroupOps {
 public:
  explicit GroupOps(KernelWriter& writer);

  /// The numbers of items and of sub-groups in the group.
  const int size;
  const int sub_groups;
  /// This item's place in the group and in its sub-group, and that sub-group's number, as Int32.
  const Value item;
  const Value member;
  const Value sub_group;

  /// The `x` of another member of the sub-group. `other` wraps around.
  Number shuffle(const Number& x, Value other);
  /// A UInt32 with a bit for each member whose Int32, of `bits` bits, equals this one's.
  Value match(Value x, int bits);
  /// A UInt32 with a bit for each member in which the condition holds.
  Value ballot(Value condition);
  /// How many of the members in this bit mask come before this one, as an Int32.
  Value count_below(Value members) const;

  /// The running results of `op` over the sub-group.
  Number scan_sub_group(Op op, const Number& x);

  struct Totals {
    /// The total of the sub-groups before this one. It means nothing in the first.
    Number before;
    Number all;
  };
  /// Combines by `op` the `x` of each sub-group's last member.
  Totals join_sub_groups(Op op, const Number& x);
  /// The `x` of the group's first item.
  Number broadcast(const Number& x);

 private:
  /// Puts each item's number in local memory, for the others to read.
  void publish(const Number& x);

  KernelWriter& writer_;
  ir::Builder& builder_;
  ir::Exchange exchange_;
};

/// An array of integers or floats in local memory, whose writes can be masked.
class Local {
 public:
  Local(KernelWriter& writer, DType type, std::int64_t size)
      : builder_(writer.builder), id_(builder_.local_buffer(type, size)) {}

  Value operator[](Value index) const { return builder_.load(id_, index); }
  void set(Value index, Value value, Value mask = {}) const {
    builder_.store(id_, index, value, mask);
  }
  /// Adds atomically, and returns the old value.
  Value add(Value index, Value value, Value mask = {}) const {
    return builder_.atomic(ir::AtomicKind::Add, id_, index, value, mask);
  }

 private:
  ir::Builder& builder_;
  int id_;
};

}  // namespace striate::primitives
