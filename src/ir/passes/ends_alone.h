#pragma once

#include "ir/kernel.h"

namespace striate::ir {

/// Whether a Loop is sure to end within a few turns if no other item touches memory, whatever the
/// memory holds. Such a loop, like the retry of a compare-exchange, waits for no one.
bool ends_alone(const Kernel& kernel, Id loop);

}  // namespace striate::ir
