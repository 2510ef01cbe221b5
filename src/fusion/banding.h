#pragma once

#include "fusion/plan.h"

namespace striate::fusion {

/// A launch that reads and writes less finds its arrays in cache anyway.
inline constexpr std::int64_t kLeastBandedBytes = 24 << 20;

/// Finds the runs of launches that a CPU does better in bands (device/bands.h), such as the steps
/// of a stencil on large arrays, and prepares them for it.
///
/// The choice rests on this tape's offsets, which are not in the plan's key. That is safe, since
/// the bands themselves are found at each run, from the real addresses.
void choose_bands(Plan& plan, const Tape& tape);

}  // namespace striate::fusion
