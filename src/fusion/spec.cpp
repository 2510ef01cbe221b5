#include "fusion/spec.h"

#include <fmt/core.h>

namespace striate::fusion {
namespace {

/// NumPy's name for a reduction.
std::string_view function_name(Reduction reduction) {
  switch (reduction) {
    case Reduction::Sum: return "sum";
    case Reduction::Product: return "prod";
    case Reduction::Min: return "min";
    case Reduction::Max: return "max";
    case Reduction::ArgMin: return "argmin";
    case Reduction::ArgMax: return "argmax";
    case Reduction::Deviation: return "var";
  }
  return {};
}

}  // namespace

bool Spec::moves(int pattern, int loop) const {
  for (int axis = loops[loop].first; axis <= loops[loop].inner(); ++axis) {
    if (!stride(pattern, axis).is(0)) return true;
  }
  return false;
}

int Spec::wide_position(const Term& term) const {
  const bool wide = term.kind == Term::Kind::Call && functions[term.source]->width > 1;
  return wide ? terms[term.operands[0]].source : -1;
}

Digest Spec::digest() const {
  Hasher hasher;
  hasher.add_each(schedule, size_count);
  const auto add_list = [&](const auto& list) {
    hasher.add_each(list.size());
    hasher.add(list.data(), list.size());
  };
  add_list(loops);
  add_list(extents);
  add_list(patterns);
  add_list(strides);
  add_list(terms);
  add_list(outputs);
  for (const FunctionRef& function : functions) hasher.add_each(function->serial);
  return hasher.digest();
}

std::string_view Spec::describe() const {
  switch (schedule.kind) {
    case Schedule::Kind::Tiled: return "tiled transpose";
    case Schedule::Kind::Row: return schedule.split ? "partial row reduction" : "row reduction";
    case Schedule::Kind::Column:
      return schedule.split ? "partial column reduction" : "column reduction";
    case Schedule::Kind::Combine: return "combine";
    default:
      return loops.size() > 2 || loops[kReducedLoop].count > 0 ? "short reduction" : "elementwise";
  }
}

std::vector<std::string> Spec::operations() const {
  std::vector<std::string> names;
  for (const Term& term : terms) {
    using enum Term::Kind;
    if (term.kind == Apply) names.emplace_back(name(term.op));
    if (term.kind == Call) names.push_back(functions[term.source]->body.name);
    if (term.kind == Reduce) names.emplace_back(function_name(term.reduction));
    if (term.kind == Gather) names.emplace_back("gather");
    if (term.kind == Search) names.emplace_back("searchsorted");
    if (term.kind == Cast) names.push_back(fmt::format("astype({})", name(term.dtype)));
  }
  if (names.empty()) names.emplace_back("copy");
  return names;
}

}  // namespace striate::fusion
