#include "device/uses.h"

#include <algorithm>
#include <utility>

#include "core/interrupt.h"
#include "device/process/threads.h"

namespace striate::device {
namespace {

std::mutex retired_mutex;
[[maybe_unused]] const int kForkHandlers = hold_across_fork<retired_mutex>();

}  // namespace

template <class Test>
bool Uses::all(const Test& test) const {
  return test(writer_) && test(reader_) &&
         std::all_of(more_readers_.begin(), more_readers_.end(), test);
}

void Uses::write(Mark mark) {
  writer_ = mark;
  reader_ = {};
  more_readers_.clear();
}

void Uses::read(Mark mark) {
  const auto replaceable = [&](const Mark& old) {
    return old.channel == mark.channel || old.passed();
  };
  std::erase_if(more_readers_, replaceable);
  if (!replaceable(reader_)) more_readers_.push_back(reader_);
  reader_ = mark;
}

void Uses::order_before(Channel& channel, bool writes) const {
  const auto order = [&](const Mark& mark) {
    if (mark.channel == &channel || mark.passed()) return true;
    if (const std::shared_ptr<Fence> fence = mark.channel->fence_after(mark.tick)) {
      mark.channel->start();
      channel.add_wait(fence);
    }
    return true;
  };
  writes ? all(order) : order(writer_);
}

bool Uses::passed(const Channel* except) const {
  return all([&](const Mark& mark) { return mark.channel == except || mark.passed(); });
}

bool Uses::reached() const {
  return all([](const Mark& mark) { return mark.passed() || mark.channel->reached(mark.tick); });
}

bool Uses::issued() const {
  return all([](const Mark& mark) { return mark.passed() || mark.channel->issued(mark.tick); });
}

void Uses::wait() const {
  all([](const Mark& mark) {
    mark.wait();
    return true;
  });
}

void Retired::add(std::shared_ptr<void> thing, Uses uses) {
  const std::lock_guard lock(retired_mutex);
  entries_.push_back({std::move(thing), std::move(uses)});
  size_ = entries_.size();
}

std::vector<Retired::Entry> Retired::take() {
  if (size_ == 0) return {};
  const std::lock_guard lock(retired_mutex);
  size_ = 0;
  calls_skipped_ = 0;
  return std::exchange(entries_, {});
}

void Retired::collect() {
  for (Entry& entry : take()) {
    if (!entry.uses.reached()) add(std::move(entry.thing), std::move(entry.uses));
  }
}

void Retired::collect_cheaply() {
  constexpr std::size_t kEntriesPerCall = 8;
  if (const std::size_t size = size_; size > 0 && ++calls_skipped_ * kEntriesPerCall >= size)
    collect();
}

void Retired::drain() {
  std::vector<Entry> entries = take();
  try {
    for (const Entry& entry : entries) entry.uses.wait();
  } catch (const Interrupted&) {
    for (Entry& entry : entries) add(std::move(entry.thing), std::move(entry.uses));
    throw;
  }
}

}  // namespace striate::device
