#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace striate {

/// The value of an environment variable. Empty if it is not set.
std::string setting(const char* variable);

/// The parts of a text that are not empty, between any of the separators.
std::vector<std::string> split(std::string_view text, std::string_view separators);

}  // namespace striate
