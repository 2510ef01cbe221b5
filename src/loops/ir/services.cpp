#include "loops/ir/services.h"

#include <algorithm>
#include <utility>

namespace striate::loops {
namespace {

#define STRIATE_UNARY(name) {#name, 1},
#define STRIATE_BINARY(name) {#name, 2},
constexpr std::pair<std::string_view, std::size_t> kFunctions[] = {
    STRIATE_LIBM(STRIATE_UNARY, STRIATE_BINARY)};

}  // namespace

std::optional<int> find_libm(std::string_view name, std::size_t arity) {
  const auto* found = std::ranges::find(kFunctions, std::pair(name, arity));
  if (found == std::end(kFunctions)) return std::nullopt;
  return static_cast<int>(found - std::begin(kFunctions));
}

std::string_view libm_name(std::int64_t number) { return kFunctions[number].first; }

}  // namespace striate::loops
