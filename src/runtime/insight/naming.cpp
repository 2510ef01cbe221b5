#include "runtime/insight/naming.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/symbol.h"

namespace striate::runtime {

std::string name_of(const fusion::Spec& spec) {
  constexpr std::size_t kMostNamed = 6;
  std::vector<std::string> named;
  for (std::string& operation : spec.operations()) {
    if (std::ranges::count(named, operation) == 0) named.push_back(std::move(operation));
  }
  if (named.size() > kMostNamed) {
    named.resize(kMostNamed);
    named.back() = "...";
  }
  return fmt::format("{}: {}", spec.describe(), fmt::join(named, ", "));
}

ir::Kernel generate_named(const fusion::Spec& spec) {
  ir::Kernel kernel = generate(spec);
  kernel.name = ir::symbol_for(name_of(spec));
  return kernel;
}

}  // namespace striate::runtime
