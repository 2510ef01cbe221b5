#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace striate::cpu {

/// Which accesses of a launch happen before which, for items that run one at a time. Items are
/// numbered through the whole launch.
///
/// Barriers and fences are the nodes of a graph, each pointing to those that happen before it. A
/// fence follows another if an atomic before it has read what an atomic after the other wrote.
class Ordering {
 public:
  /// The number of nodes so far: those from this number on come later.
  using Time = std::int32_t;

  explicit Ordering(int group_size) : group_size_(group_size) {}

  Time now() const { return static_cast<Time>(nodes_.size()); }

  /// Makes it the running group. False if it has run before.
  bool begin_group(std::int64_t group);
  void end_group();
  void barrier();
  void fence(std::int64_t item);
  void atomic(std::int64_t item, const void* element, bool writes);

  /// Whether what `earlier` did at `time` happens before what `item` does now, by program order or
  /// a barrier. Takes constant time.
  bool plainly_ordered(std::int64_t earlier, Time time, std::int64_t item) const;
  /// The same, by any means.
  bool ordered(std::int64_t earlier, Time time, std::int64_t item) const;

 private:
  static constexpr Time kNever = -1;

  /// It comes after all that the items from `first` to `end` have done so far.
  struct Node {
    std::int64_t first;
    std::int64_t end;
    Time parents[2];
  };
  struct Item {
    /// The last node that happens before the item.
    Time known = kNever;
    /// Its last fence, which its atomics publish.
    Time released = kNever;
    /// What its atomics have read, which its next fence acquires.
    Time observed = kNever;
    /// The last part of that. An item that spins reads the same many times.
    Time last_read = kNever;
  };
  struct Group {
    std::vector<Item> items;
    Time last_barrier = kNever;
  };

  Time add(const Node& node);
  Time join(Time a, Time b);

  std::vector<Node> nodes_;
  std::unordered_map<const void*, Time> published_;
  int group_size_;
  /// Those that have begun and not ended.
  std::unordered_map<std::int64_t, Group> groups_;
  Group* running_ = nullptr;
  std::int64_t first_item_ = 0;
};

}  // namespace striate::cpu
