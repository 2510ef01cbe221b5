#include "codegen/ptx.h"

#include <algorithm>
#include <set>
#include <string>
#include <vector>
#include "core/settings.h"

namespace striate::codegen {
namespace {

/// For each instruction of this name, its result and then its inputs.
std::vector<std::vector<std::string>> operands_of(std::string_view ptx, std::string_view name) {
  std::vector<std::vector<std::string>> found;
  for (std::size_t at = ptx.find(name); at != ptx.npos; at = ptx.find(name, at)) {
    at += name.size();
    std::vector<std::string> operands = split(ptx.substr(at, ptx.find(';', at) - at), ", \t");
    if (!operands.empty()) found.push_back(std::move(operands));
  }
  return found;
}

}  // namespace

bool may_lose_sign(std::string_view ptx) {
  std::set<std::string> negated;
  for (const auto& operands : operands_of(ptx, "neg.s32")) negated.insert(operands.front());
  const auto is_negated = [&](const std::string& name) { return negated.contains(name); };
  for (const std::string_view extreme : {"min.s32", "max.s32"}) {
    for (const auto& operands : operands_of(ptx, extreme)) {
      if (std::ranges::any_of(operands, is_negated)) return true;
    }
  }
  return false;
}

}  // namespace striate::codegen
