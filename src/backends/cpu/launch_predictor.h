#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "ir/kernel.h"

namespace striate::cpu {

/// Foresees whether a launch of one kernel will be over before anyone could tire of it.
///
/// Loops take their lengths from the launch's words, so a launch is brief if none of those, nor
/// the number of groups, is much greater than in launches that were. Thread-safe: a race costs at
/// most one wrong guess.
class LaunchPredictor {
 public:
  explicit LaunchPredictor(const ir::Kernel& kernel);

  bool predicts_short(std::int64_t groups, std::span<const std::uint64_t> words) const;
  void learn(std::int64_t groups, std::span<const std::uint64_t> words,
             std::chrono::nanoseconds time);

 private:
  /// Whether each group does a bounded piece of work, as those of the library's schedules do.
  bool bounded_;
  /// The greatest of the brief launches since the last lengthy one.
  std::atomic<std::int64_t> most_groups_ = 0;
  std::vector<std::atomic<std::uint64_t>> greatest_words_;
};

}  // namespace striate::cpu
