#pragma once

#include <functional>

#include "runtime/queue/recording.h"

namespace striate::runtime {

class QueueState;

/// Takes the work that cannot be done off a queue's tape, and leaves the rest to run.
///
/// A result that a dropped node was to make fails with the node. An array that it was to store into
/// keeps its values, and gets a store check (runtime/errors/deferred_errors.h). Every member needs
/// the device's lock.
class FailedNodes {
 public:
  /// `later` has the parts that have been cut off the tape, the last part first.
  FailedNodes(const QueueState& queue, Recording& recording, std::vector<Recording>& later)
      : queue_(queue), recording_(recording), later_(later) {}

  /// Drops the nodes that use arrays which have already failed.
  void drop_users();
  /// Fails a storage that can get no memory, and drops the nodes that use it.
  void drop_storage(int storage, const std::exception_ptr& failure);
  void drop_all(const std::exception_ptr& failure);

 private:
  /// `cause(node)` returns the node's own failure, or null.
  void drop(const std::function<std::exception_ptr(const fusion::Node&)>& cause);
  /// Passes the new store checks on to the output of a node that was recorded before they existed.
  void pass_on_store_checks(Recording& recording, const fusion::Node& node);

  const QueueState& queue_;
  Recording& recording_;
  std::vector<Recording>& later_;
  std::vector<const Storage*> skipped_stores_;
};

}  // namespace striate::runtime
