#pragma once

#include <functional>

#include "runtime/queue/recording.h"

namespace striate::runtime {

class Lane;

/// Takes the work that cannot be done off a lane's tape, and leaves the rest to run.
///
/// What a dropped node was to make fails with it. An array that it was to store into keeps its
/// values, and gets a notice (runtime/errors/deferred_errors.h). All this needs the engine's lock.
class FailedNodes {
 public:
  /// `later` has the parts that have been cut off the tape, the last part first.
  FailedNodes(const Lane& lane, Recording& recording, std::vector<Recording>& later)
      : lane_(lane), recording_(recording), later_(later) {}

  /// Drops the nodes that use arrays which have failed before.
  void drop_users();
  /// Fails a storage that can get no memory, and drops the nodes that use it.
  void drop_storage(int storage, const std::exception_ptr& failure);
  void drop_all(const std::exception_ptr& failure);

 private:
  /// `cause(node)` gives the failure of a node that has one of its own.
  void drop(const std::function<std::exception_ptr(const fusion::Node&)>& cause);
  /// Passes the new notices on to what was recorded before they were known.
  void pass_on_notices(Recording& recording, const fusion::Node& node);

  const Lane& lane_;
  Recording& recording_;
  std::vector<Recording>& later_;
  std::vector<const Storage*> noticed_;
};

}  // namespace striate::runtime
