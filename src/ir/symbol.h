#pragma once

#include <string>
#include <string_view>

namespace striate::ir {

/// The name of a kernel's entry point, as profilers show it. It keeps the ASCII letters and digits
/// of any description, has a bounded length, and is an identifier in every dialect.
std::string symbol_for(std::string_view description);

}  // namespace striate::ir
