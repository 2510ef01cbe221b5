#pragma once

#include <memory>
#include <vector>

#include "device/channel.h"

namespace striate::device {

/// Identifies a task, and so all before it on its channel. A mark with no channel counts as done.
struct Mark {
  Channel* channel = nullptr;
  Tick tick = 0;

  bool passed() const { return channel == nullptr || channel->passed(tick); }
  void wait() const {
    if (channel != nullptr) channel->wait(tick);
  }
  std::exception_ptr failure() const {
    return channel != nullptr ? channel->failure(tick) : nullptr;
  }
};

/// The tasks that may still be using some memory: its last writer, and since then the last reader
/// on each channel.
class Uses {
 public:
  /// The writer must have waited for all the earlier uses.
  void write(Mark mark);
  void read(Mark mark);
  const Mark& writer() const { return writer_; }

  /// Makes later tasks of a channel wait for the writer, and if they write for the readers too.
  void order_before(Channel& channel, bool writes) const;

  /// Whether the tasks are known to be done, apart from those on `except`. Asks no driver.
  bool passed(const Channel* except = nullptr) const;
  /// Like `passed`, but asks the drivers. Does not block.
  bool reached() const;
  /// Whether all the tasks have reached their drivers, so that none is held back on the host.
  bool issued() const;
  void wait() const;

 private:
  template <class Test>
  bool all(const Test& test) const;

  Mark writer_;
  /// Most memory is read on one channel, which then needs no allocation.
  Mark reader_;
  std::vector<Mark> more_readers_;
};

/// Keeps things alive until the work that uses them is done. Thread-safe.
class Retired {
 public:
  void add(std::shared_ptr<void> thing, Uses uses);
  /// Drops the things whose uses are done.
  void collect();
  /// Like `collect`, but skips more calls the more things it holds, so that a call takes constant
  /// time on average.
  void collect_cheaply();
  /// Waits for all the uses, and drops everything.
  void drain();

 private:
  struct Entry {
    std::shared_ptr<void> thing;
    Uses uses;
  };
  std::vector<Entry> take();

  std::vector<Entry> entries_;
  std::atomic<std::size_t> size_ = 0;
  std::atomic<std::size_t> calls_skipped_ = 0;
};

}  // namespace striate::device
