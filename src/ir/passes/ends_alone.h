#pragma once

#include "ir/kernel.h"

namespace striate::ir {

/// Whether a Loop is sure to end within a few turns if no other item touches memory, whatever that
/// holds. Then it waits for no one, as a loop that retries a compare-exchange does not.
bool ends_alone(const Kernel& kernel, Id loop);

}  // namespace striate::ir
