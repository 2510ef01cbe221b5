#pragma once

#include "fusion/plan.h"

/// What profiles and tools call a fused kernel.
namespace striate::runtime {

/// The schedule, and the first few distinct operations.
std::string name_of(const fusion::Spec& spec);

/// Generates the kernel's IR, with an entry point named after `name_of`.
ir::Kernel generate_named(const fusion::Spec& spec);

}  // namespace striate::runtime
