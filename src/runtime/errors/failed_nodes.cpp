#include "runtime/errors/failed_nodes.h"

#include "runtime/errors/deferred_errors.h"

namespace striate::runtime {

using fusion::Node;
using Role = Recording::Role;

void FailedNodes::drop_users() {
  bool any = false;
  for (const std::shared_ptr<Storage>& storage : recording_.storages) {
    if (!storage->failure) storage->failure = storage->uses.writer().failure();
    any |= storage->failure != nullptr;
  }
  if (any) drop([](const Node&) { return nullptr; });
}

void FailedNodes::drop_storage(int storage, const std::exception_ptr& failure) {
  add_unraised(queue_, failure);
  recording_.storages[storage]->failure = failure;
  drop([&](const Node& node) {
    return recording_.tape.views[node.output].storage == storage ? failure : nullptr;
  });
}

void FailedNodes::drop_all(const std::exception_ptr& failure) {
  add_unraised(queue_, failure);
  drop([&](const Node&) { return failure; });
}

void FailedNodes::drop(const std::function<std::exception_ptr(const Node&)>& cause) {
  fusion::Tape& tape = recording_.tape;
  std::size_t kept = 0;
  for (std::size_t time = 0; time < tape.nodes.size(); ++time) {
    const Node node = tape.nodes[time];
    Storage& output = recording_.storage_of(node.output);
    std::exception_ptr failure = cause(node);
    for_each_read(node, [&](int view) {
      if (!failure) failure = recording_.storage_of(view).failure;
    });
    Role& role = recording_.roles[time];
    if (output.failure && !failure && role != Role::Result && tape.whole(node.output)) {
      output.failure = nullptr;
      role = Role::Renewal;
    }
    if (output.failure) continue;
    if (!failure) {
      pass_on_store_checks(recording_, node);
      recording_.roles[kept] = role;
      tape.nodes[kept++] = node;
    } else if (role == Role::Store) {
      tie(output, false, add_unraised(queue_, failure));
      skipped_stores_.push_back(&output);
    } else {
      output.failure = failure;
    }
  }
  tape.nodes.resize(kept);
  for (auto part = later_.rbegin(); part != later_.rend(); ++part) {
    for (const Node& node : part->tape.nodes) pass_on_store_checks(*part, node);
  }
  skipped_stores_.clear();
}

void FailedNodes::pass_on_store_checks(Recording& recording, const Node& node) {
  Storage& output = recording.storage_of(node.output);
  for_each_read(node, [&](int view) {
    const Storage& input = recording.storage_of(view);
    if (std::ranges::count(skipped_stores_, &input) == 0) return;
    inherit_store_checks(output, input);
    skipped_stores_.push_back(&output);
  });
}

}  // namespace striate::runtime
