#pragma once

#include <span>

#include "ir/passes/waits.h"

namespace striate::ir {

/// Where a resumable kernel can stop, and which values it must save meanwhile.
///
/// In general each item stops by itself, in a wait or at a barrier. But barriers are much quicker
/// if the group passes them together, so a plan `by_group` lets items diverge only in *passages*:
/// the statements from a wait to the next barrier. The group stops after a passage that some item
/// has not finished.
class Stops {
 public:
  /// A statement that holds a stop, a passage, or a stretch of statements with no stop.
  struct Part {
    enum class Kind : std::uint8_t { Statement, Passage, Stretch };
    Kind kind;
    /// The id of the statement, or the index of the stretch.
    Id number = kNone;
    std::vector<Part> body = {};
    /// Stops are numbered in order from 1, so the stops in a part are a range. If the part is a
    /// stop itself, that is the first.
    int first_stop = 0;
    int last_stop = 0;
  };
  struct Stretch {
    std::vector<Id> statements;
    bool repeats;
  };
  /// The entry in `homes` of a statement that holds a stop, which is in no stretch.
  static constexpr int kBetween = -1;

  Stops(const Kernel& kernel, const Waits& waits, bool by_group);

  bool by_group;
  /// False if the kernel does not allow a plan by group.
  bool valid = true;
  std::vector<Part> parts;
  std::vector<Stretch> stretches;
  /// The values that follow from the launch and the item's ids, which each run computes afresh.
  /// Operands have lower ids than their users.
  std::set<std::int64_t> fixed;
  /// For each other instruction, its stretch.
  std::vector<int> homes;
  /// The values and variables that outlive a stop, and whether the whole group shares each.
  std::map<std::int64_t, bool> kept;

 private:
  bool is_fixed(const Instruction& instruction) const;
  bool holds_wait(Id id) const;
  std::vector<Part> partition(std::span<const Id> block, bool repeats, bool ends_kernel,
                              bool together);
  Part passage(std::span<const Id> statements, bool repeats);
  void plan_keeping();
  void find_shared();

  const Kernel& kernel_;
  const Waits& waits_;
  int stop_count_ = 0;
  /// The instructions in passages.
  std::set<std::int64_t> apart_;
};

}  // namespace striate::ir
