#pragma once

#include <string>
#include <string_view>

namespace striate::ir {

/// A kernel's entry point, as profilers show it: an identifier in every dialect, of bounded length,
/// that keeps the ASCII letters and digits of any text.
std::string symbol_for(std::string_view description);

}  // namespace striate::ir
