#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "ir/kernel.h"

namespace striate::cpu {

/// Predicts, from earlier launches of one kernel, whether a launch will be short. A stream puts off
/// those that may not be (`device::Stream::run_briefly`).
///
/// Loops take their lengths from the launch's words, so a launch is taken to be short if neither a
/// word nor the number of groups is much greater than in earlier short launches. Thread-safe: a
/// race costs at most one wrong guess.
class LaunchPredictor {
 public:
  explicit LaunchPredictor(const ir::Kernel& kernel);

  bool predicts_short(std::int64_t groups, std::span<const std::uint64_t> words) const;
  void learn(std::int64_t groups, std::span<const std::uint64_t> words,
             std::chrono::nanoseconds time);

 private:
  /// Whether each group does a bounded piece of work, as those of the library's schedules do.
  bool bounded_;
  /// The greatest values among the short launches since the last long one.
  std::atomic<std::int64_t> most_groups_ = 0;
  std::vector<std::atomic<std::uint64_t>> greatest_words_;
};

}  // namespace striate::cpu
