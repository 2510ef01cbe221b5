#pragma once

#include "ir/kernel.h"

/// The passes. ir/lower.cpp runs them, and shows their order.
namespace striate::ir {

/// Unlinks the instructions that no store depends on, and marks the buffers that are written.
void remove_dead_code(Kernel& kernel);

/// Drops the launch words that nothing reads, and gives the old numbers of the others.
std::vector<int> remove_unused_arguments(Kernel& kernel);

/// Turns a kernel with items into one with lane loops. It is split at its barriers, each part loops
/// over the rows of the group, and masks replace the control flow that varies along a row.
Kernel split_into_lanes(const Kernel& kernel);

/// Throws InternalError unless the kernel keeps the rules in kernel.h.
void verify(const Kernel& kernel);

}  // namespace striate::ir
