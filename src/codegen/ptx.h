#pragma once

#include <string_view>

namespace striate::codegen {

/// Whether PTX takes the minimum or maximum of a negated int32. NVIDIA's assembler (13.0) can drop
/// that sign when it optimises. The printers hide both the negation and the extreme, but NVIDIA's
/// compiler can derive them, as from `~x + 1` and a comparison.
bool may_lose_sign(std::string_view ptx);

}  // namespace striate::codegen
