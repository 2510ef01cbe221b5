#include "numerics/random/twister.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/cpu/threads/thread_pool.h"

namespace striate::random {
namespace {

constexpr int kWords = Twister::kWords;
/// Numbers that are made at a time, and pairs that a thread scales at a time.
constexpr std::size_t kBlock = 1024;
constexpr std::int64_t kPairs = 2048;

void twist(std::uint32_t* words) {
  constexpr int kFar = 397;
  const auto next = [](std::uint32_t own, std::uint32_t neighbour, std::uint32_t far) {
    const std::uint32_t joined = (own & 0x8000'0000) | (neighbour & 0x7fff'ffff);
    return far ^ (joined >> 1) ^ (-(joined & 1) & 0x9908'b0df);
  };
  int i = 0;
  for (; i < kWords - kFar; ++i) words[i] = next(words[i], words[i + 1], words[i + kFar]);
  for (; i < kWords - 1; ++i) words[i] = next(words[i], words[i + 1], words[i + kFar - kWords]);
  words[i] = next(words[i], words[0], words[kFar - 1]);
}

void draw_words(Twister& state, std::span<std::uint32_t> out) {
  while (!out.empty()) {
    if (state.position == kWords) {
      twist(state.words);
      state.position = 0;
    }
    const std::size_t count = std::min<std::size_t>(out.size(), kWords - state.position);
    const std::uint32_t* from = state.words + state.position;
    for (std::size_t i = 0; i < count; ++i) {
      std::uint32_t word = from[i] ^ (from[i] >> 11);
      word ^= (word << 7) & 0x9d2c'5680;
      word ^= (word << 15) & 0xefc6'0000;
      out[i] = word ^ (word >> 18);
    }
    state.position += static_cast<int>(count);
    out = out.subspan(count);
  }
}

}  // namespace

void draw_uniform(Twister& state, std::span<double> out) {
  std::array<std::uint32_t, 2 * kBlock> words;  // NOLINT(*-member-init)
  while (!out.empty()) {
    const std::size_t count = std::min(out.size(), kBlock);
    draw_words(state, std::span(words).first(2 * count));
    for (std::size_t i = 0; i < count; ++i) {
      const auto high = static_cast<std::int32_t>(words[2 * i] >> 5);
      const auto low = static_cast<std::int32_t>(words[2 * i + 1] >> 6);
      out[i] = (high * 0x1p26 + low) * 0x1p-53;
    }
    out = out.subspan(count);
  }
}

// Marsaglia's polar method. Only finding the points in the unit circle needs an order.
void draw_normal(Twister& state, std::span<double> out) {
  std::array<double, kBlock> tried;  // NOLINT(*-member-init)
  for (std::size_t done = 0; done < out.size();) {
    // No more are tried than are still needed, so the state never runs ahead.
    const std::size_t count = std::min(out.size() - done, kBlock);
    draw_uniform(state, std::span(tried).first(count));
    for (std::size_t i = 0; i < count; i += 2) {
      const double x = out[done + 1] = 2 * tried[i] - 1;
      const double y = out[done] = 2 * tried[i + 1] - 1;
      const double square = x * x + y * y;
      done += 2 * static_cast<std::size_t>((square < 1) & (square != 0));
    }
  }
  const std::int64_t pairs = std::ssize(out) / 2;
  cpu::parallel_for((pairs + kPairs - 1) / kPairs, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t pair = first * kPairs; pair < std::min(end * kPairs, pairs); ++pair) {
      double& y = out[2 * pair];
      double& x = out[2 * pair + 1];
      const double square = x * x + y * y;
      const double factor = std::sqrt(-2 * std::log(square) / square);
      x *= factor;
      y *= factor;
    }
  });
}

}  // namespace striate::random
