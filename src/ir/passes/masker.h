#pragma once

#include <optional>
#include <span>

#include "ir/builder.h"

namespace striate::ir {

/// Copies instructions of a kernel with items into a builder, and replaces varying control flow
/// with masks. It recognises indices that step evenly across lanes (*ramps*), and turns their
/// accesses into LoadLanes and StoreLanes.
class Masker {
 public:
  /// If the copied code accesses memory, the target must have the source's buffers, under the same
  /// numbers.
  Masker(const Kernel& source, Builder& target);

  /// Maps a value of the source to its counterpart in the target.
  void bind(Id id, Value value) { values_[id] = value; }
  void forget(Id id);
  Value operator[](std::int64_t id) const { return id == kNone ? Value{} : values_[id]; }

  /// From here on, the item is number `lane` of row `row` of its group.
  void set_item(Value row, Value lane);

  /// `mask` is false in the lanes that must do nothing; if it is present, it holds in some lane.
  void copy(Id id, Value mask = {});
  void copy(std::span<const Id> block, Value mask = {});

 private:
  /// base + lane * stride, in Int64.
  struct Ramp {
    Value base, stride;
  };

  bool varies(Value value) const { return value.present() && target_[value].varying; }
  Value wide(Value value) const;
  std::optional<Ramp> ramp(std::int64_t id) const;
  void copy_pure(Id id);
  bool copy_item_part(Id id);
  void copy_memory(Id id, Value mask);
  void copy_if(Id id, Value mask);
  void copy_loop(Id id, Value mask);

  const Kernel& source_;
  Builder& target_;
  std::vector<Value> values_;
  std::vector<std::optional<Ramp>> ramps_;
  Value row_;
  Value lane_;
};

/// The results of a function, computed in place for these arguments.
std::vector<Value> inline_function(Builder& builder, const Kernel& function,
                                   std::span<const Value> arguments, Value mask);

}  // namespace striate::ir
