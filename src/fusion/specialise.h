#pragma once

#include "fusion/grouping.h"
#include "fusion/plan.h"

namespace striate::fusion {

/// The widest load or store of a GPU's item.
inline constexpr int kVectorBytes = 16;

/// Whether a launch can pass the buffers and words of a nest, whichever schedule it gets.
bool arguments_fit(const Nest& nest, const device::Target& target);

/// The launches of one group. A split reduction has two, which pass partial states through scratch
/// memory.
struct Specialised {
  std::vector<Launch> launches;
  std::int64_t scratch_bytes = 0;
};
/// Picks a group's schedule, and separates the kernel's structure from the launch's numbers.
/// `scratch` is the index of the storage to use for partial states.
Specialised specialise(const Group& group, const Tape& tape, const device::Target& target,
                       int scratch);

}  // namespace striate::fusion
