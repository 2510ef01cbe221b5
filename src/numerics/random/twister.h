#pragma once

#include <cstdint>
#include <span>

/// The numbers of NumPy's legacy generator, bit for bit, but a block at a time.
namespace striate::random {

/// The Mersenne Twister's state, laid out as NumPy's `mt19937_state`.
struct Twister {
  static constexpr int kWords = 624;
  std::uint32_t words[kWords];
  int position;
};

/// As `random_sample`.
void draw_uniform(Twister& state, std::span<double> out);
/// As `standard_normal` with no number left over from an earlier call. The count must be even.
void draw_normal(Twister& state, std::span<double> out);

}  // namespace striate::random
