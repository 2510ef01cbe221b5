#include "ir/symbol.h"

namespace striate::ir {

std::string symbol_for(std::string_view description) {
  // PoCL makes file names from the symbol.
  constexpr std::size_t kLongestDescription = 88;
  std::string symbol = "striate";
  bool begins_word = true;
  for (const char c : description.substr(0, kLongestDescription)) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (plain && begins_word) symbol += '_';
    if (plain) symbol += c;
    begins_word = !plain;
  }
  return symbol;
}

}  // namespace striate::ir
