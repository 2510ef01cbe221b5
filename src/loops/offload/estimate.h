#pragma once

#include "loops/ir/program.h"

namespace striate::loops {

/// Guesses at the seconds that a region takes. They choose between places that round differently,
/// so they go by its arguments, and know nothing about the machine at hand.
struct Estimate {
  double on_device = 0;
  double on_host = 0;
  /// If Python takes the turns, and each statement is an array operation on the device.
  double on_tape = 0;
  /// Those that it is likely to launch.
  std::set<int> kernels;
};

/// Gives a function that has been through the passes.
using Prepared = std::function<const Function&(int)>;
Estimate estimate(const Function& traced, const Prepared& prepared, int entry,
                  std::span<const std::int64_t> words);

/// For moving this many bytes between the host and a device.
double transfer_seconds(std::int64_t bytes);

}  // namespace striate::loops
