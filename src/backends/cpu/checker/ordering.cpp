#include "backends/cpu/checker/ordering.h"

#include <algorithm>
#include <set>
#include <utility>

namespace striate::cpu {

Ordering::Time Ordering::add(const Node& node) {
  nodes_.push_back(node);
  return now() - 1;
}

Ordering::Time Ordering::join(Time a, Time b) {
  return a == b || a == kNever || b == kNever ? std::max(a, b) : add({0, 0, {a, b}});
}

bool Ordering::begin_group(std::int64_t group) {
  const auto [entry, fresh] = groups_.try_emplace(group);
  running_ = &entry->second;
  running_->items.resize(group_size_);
  first_item_ = group * group_size_;
  return fresh;
}

void Ordering::end_group() {
  groups_.erase(first_item_ / group_size_);
  running_ = nullptr;
}

void Ordering::barrier() {
  Time acquired = kNever;
  for (const Item& item : running_->items) {
    if (item.known != running_->last_barrier) acquired = join(acquired, item.known);
  }
  running_->last_barrier =
      add({first_item_, first_item_ + group_size_, {running_->last_barrier, acquired}});
  for (Item& item : running_->items) item.known = running_->last_barrier;
}

void Ordering::fence(std::int64_t item) {
  Item& state = running_->items[item - first_item_];
  state.known = state.released = add({item, item + 1, {state.known, state.observed}});
  state.observed = kNever;
}

void Ordering::atomic(std::int64_t item, const void* element, bool writes) {
  Item& state = running_->items[item - first_item_];
  const auto found = published_.find(element);
  const Time published = found == published_.end() ? kNever : found->second;
  if (std::exchange(state.last_read, published) != published)
    state.observed = join(state.observed, published);
  if (writes && state.released != kNever) published_[element] = join(published, state.released);
}

bool Ordering::plainly_ordered(std::int64_t earlier, Time time, std::int64_t item) const {
  const bool same_group = earlier / group_size_ == item / group_size_;
  return earlier == item || (same_group && time <= running_->last_barrier);
}

bool Ordering::ordered(std::int64_t earlier, Time time, std::int64_t item) const {
  if (plainly_ordered(earlier, time, item)) return true;
  // Parents are older than their children, so taking the newest first visits each node once.
  std::set<Time> waiting = {running_->items[item - first_item_].known};
  while (*waiting.rbegin() >= time) {
    const Node& node = nodes_[waiting.extract(*waiting.rbegin()).value()];
    if (node.first <= earlier && earlier < node.end) return true;
    waiting.insert({node.parents[0], node.parents[1]});
  }
  return false;
}

}  // namespace striate::cpu
