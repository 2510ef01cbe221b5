#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace striate::cpu {

/// The happens-before relation of one launch, whose items run one at a time. Items are numbered
/// through the whole launch. Not thread-safe.
///
/// Barriers and fences are the nodes of a graph, each pointing to those that happen before it.
/// Fence B follows fence A if an atomic before B has read what an atomic after A wrote.
class Ordering {
 public:
  /// A moment, given as the number of nodes at that moment. Nodes from this index on come later.
  using Time = std::int32_t;

  explicit Ordering(int group_size) : group_size_(group_size) {}

  Time now() const { return static_cast<Time>(nodes_.size()); }

  /// Makes `group` the running group. Returns false if it has run before.
  bool begin_group(std::int64_t group);
  void end_group();
  void barrier();
  void fence(std::int64_t item);
  void atomic(std::int64_t item, const void* element, bool writes);

  /// Whether what `earlier` did at `time` happens before what `item` does now, by program order or
  /// a barrier. Takes constant time.
  bool plainly_ordered(std::int64_t earlier, Time time, std::int64_t item) const;
  /// As `plainly_ordered`, but also follows fences and atomics, by a search of the graph.
  bool ordered(std::int64_t earlier, Time time, std::int64_t item) const;

 private:
  static constexpr Time kNever = -1;

  /// A node comes after all that the items from `first` to `end` did before it was added.
  struct Node {
    std::int64_t first;
    std::int64_t end;
    Time parents[2];
  };
  struct Item {
    /// The last node that happens before the item.
    Time known = kNever;
    /// The item's last fence, which its atomics publish.
    Time released = kNever;
    /// What the item's atomics have read, which its next fence acquires.
    Time observed = kNever;
    /// The node that the item's last atomic read. An item that spins reads the same node many
    /// times, and adds it to `observed` only once.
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
  /// The groups that have begun and not ended.
  std::unordered_map<std::int64_t, Group> groups_;
  Group* running_ = nullptr;
  std::int64_t first_item_ = 0;
};

}  // namespace striate::cpu
