#pragma once

#include "striate/kernel_values.h"

/// The parallel model of a kernel: items, their groups, and the memory that they share.
namespace striate {

using trace::MemoryOrder;
using trace::MemoryScope;

/// The items of a group or a sub-group. All of them that are still running must reach each call.
class Group {
 public:
  explicit Group(trace::Team team) : team_(team) {}

  // `op` is Add, Multiply, Minimum, Maximum, or a bitwise or logical and, or, xor.
  Val reduce(const Term& x, Op op = Op::Add) const;
  Val inclusive_scan(const Term& x, Op op = Op::Add) const;
  Val exclusive_scan(const Term& x, Op op = Op::Add) const;
  Val any(const Term& condition) const;
  Val all(const Term& condition) const;

 private:
  trace::Team team_;
};

/// A run of `trace::kSubGroupSize` items of a group, on every device.
class SubGroup : public Group {
 public:
  SubGroup() : Group(trace::Team::SubGroup) {}

  /// The sub-group's number in its group, and the item's number in the sub-group.
  Val id() const;
  Val lane() const;

  /// Returns the `x` of another item of the sub-group. If that item is out of range, `shuffle`
  /// wraps, and the other three give the caller's own `x`.
  Val shuffle(const Term& x, const Term& lane) const;
  Val shuffle_up(const Term& x, const Term& distance) const;
  Val shuffle_down(const Term& x, const Term& distance) const;
  Val shuffle_xor(const Term& x, const Term& mask) const;
  /// A uint32 with a bit for each item in which the condition holds.
  Val ballot(const Term& condition) const;
};

/// One instance of a kernel, which runs for one index of the launch's range. The last axis is the
/// fastest.
class Item {
 public:
  int rank() const;
  Val global_id(int axis, const Site& site = Site::current()) const;
  Val local_id(int axis, const Site& site = Site::current()) const;
  Val group_id(int axis, const Site& site = Site::current()) const;
  Val global_size(int axis, const Site& site = Site::current()) const;
  Val local_size(int axis, const Site& site = Site::current()) const;
  Val group_count(int axis, const Site& site = Site::current()) const;
  /// The item's number in its group, in C order.
  Val local_linear_id() const;

  Group group() const { return Group(trace::Team::Group); }
  SubGroup sub_group() const { return {}; }

  /// Waits for the group, and makes its earlier writes visible.
  void barrier(const Site& site = Site::current()) const;
  /// A barrier for the whole launch, on a device that has "grid_barrier".
  void grid_barrier(const Site& site = Site::current()) const;
};

/// Scratch arrays: a local one is shared by a group, and a private one belongs to one item. The
/// extents must suit `require_constant`, and the contents start undefined.
View local_array(std::initializer_list<Term> shape, DType dtype);
View private_array(std::initializer_list<Term> shape, DType dtype);

struct AtomicOptions {
  MemoryOrder order = MemoryOrder::Relaxed;
  MemoryScope scope = MemoryScope::Device;
};

/// Atomic operations, such as `atomic::add(counts(bin), 1)`, on an element of an argument or of a
/// local array. Each but `store` returns the old value.
namespace atomic {

Val add(const View& element, const Term& value, const AtomicOptions& options = {});
Val sub(const View& element, const Term& value, const AtomicOptions& options = {});
Val min(const View& element, const Term& value, const AtomicOptions& options = {});
Val max(const View& element, const Term& value, const AtomicOptions& options = {});
Val and_(const View& element, const Term& value, const AtomicOptions& options = {});
Val or_(const View& element, const Term& value, const AtomicOptions& options = {});
Val xor_(const View& element, const Term& value, const AtomicOptions& options = {});
Val exchange(const View& element, const Term& value, const AtomicOptions& options = {});
Val compare_exchange(const View& element, const Term& expected, const Term& value,
                     const AtomicOptions& options = {});
Val load(const View& element, const AtomicOptions& options = {});
void store(const View& element, const Term& value, const AtomicOptions& options = {});
void fence(MemoryScope scope = MemoryScope::Device);

}  // namespace atomic

/// A random number that depends only on the three integers, and is the same on every device: bits
/// for uint32 and uint64, or a float in [0, 1).
Val random_uniform(const Term& seed, const Term& counter, const Term& stream = Term(0, Site()),
                   DType dtype = DType::Float32);
Val random_normal(const Term& seed, const Term& counter, const Term& stream = Term(0, Site()),
                  DType dtype = DType::Float32);

}  // namespace striate
