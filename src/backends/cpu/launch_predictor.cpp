#include "backends/cpu/launch_predictor.h"

#include <algorithm>

namespace striate::cpu {
namespace {

/// The most that a short launch takes. Handing a launch to another thread costs about a
/// five-hundredth of this.
constexpr std::chrono::milliseconds kBrief(50);
constexpr std::int64_t kFewGroups = 4;
constexpr auto kRelaxed = std::memory_order_relaxed;

std::uint64_t magnitude(std::uint64_t word) { return std::min(word, -word); }

template <class T>
void raise_to(std::atomic<T>& greatest, T value) {
  if (value > greatest.load(kRelaxed)) greatest.store(value, kRelaxed);
}

}  // namespace

LaunchPredictor::LaunchPredictor(const ir::Kernel& kernel)
    : bounded_(!kernel.interprets_slowly && std::ranges::count(kernel.instructions, ir::Code::Loop,
                                                               &ir::Instruction::code) == 0),
      greatest_words_(kernel.arguments.size()) {}

bool LaunchPredictor::predicts_short(std::int64_t groups,
                                     std::span<const std::uint64_t> words) const {
  if (bounded_ && groups <= kFewGroups) return true;
  if (groups > 2 * most_groups_.load(kRelaxed)) return false;
  for (std::size_t i = 0; i < std::min(words.size(), greatest_words_.size()); ++i) {
    if (magnitude(words[i]) / 2 > greatest_words_[i].load(kRelaxed)) return false;
  }
  return true;
}

void LaunchPredictor::learn(std::int64_t groups, std::span<const std::uint64_t> words,
                            std::chrono::nanoseconds time) {
  if (time > kBrief) {
    most_groups_.store(0, kRelaxed);
    for (std::atomic<std::uint64_t>& word : greatest_words_) word.store(0, kRelaxed);
    return;
  }
  raise_to(most_groups_, groups);
  for (std::size_t i = 0; i < std::min(words.size(), greatest_words_.size()); ++i)
    raise_to(greatest_words_[i], magnitude(words[i]));
}

}  // namespace striate::cpu
