#include "fusion/nest.h"

namespace striate::fusion {
namespace {

constexpr int kCosts[] = {
#define STRIATE_OP(Name, name, arity, rule, cost, ...) cost,
#define STRIATE_MATH(...) kMathCost,
#include "striate/ops.def"
};

template <class T>
int find_or_add(std::vector<T>& items, const T& item) {
  const auto found = std::find(items.rbegin(), items.rend(), item);
  if (found != items.rend()) return static_cast<int>(items.rend() - found) - 1;
  items.push_back(item);
  return static_cast<int>(items.size()) - 1;
}

}  // namespace

bool operator==(const Access& a, const Access& b) {
  if (!a.same_place(b) || a.indirect != b.indirect) return false;
  for (int axis = 0; axis < std::max(a.strides.size(), b.strides.size()); ++axis) {
    if (a.stride(axis) != b.stride(axis)) return false;
  }
  return true;
}

int Nest::add_axis(std::int64_t extent, int loop) {
  extents.push_back(extent);
  loops.push_back(loop);
  return extents.size() - 1;
}

int Nest::add(const Access& access) { return find_or_add(accesses, access); }
int Nest::add(const Term& term) { return find_or_add(terms, term); }

int Nest::cast(int term, DType dtype) {
  if (terms[term].dtype == dtype) return term;
  return add(Term::unary(Term::Kind::Cast, dtype, term));
}

Dims Nest::axes_of(int loop) const {
  Dims axes;
  for (int axis = 0; axis < loops.size(); ++axis) {
    if (loops[axis] == loop) axes.push_back(axis);
  }
  return axes;
}

Dims Nest::outer_axes() const {
  return iota(static_cast<int>(std::count_if(
      loops.begin(), loops.end(), [](std::int64_t loop) { return loop <= kReducedLoop; })));
}

std::vector<bool> reachable(const std::vector<Term>& terms, std::span<const int> roots) {
  std::vector<bool> needed(terms.size());
  for (const int root : roots) needed[root] = true;
  for (auto id = std::ssize(terms) - 1; id >= 0; --id) {
    if (!needed[id]) continue;
    for (const int operand : terms[id].operands) {
      if (operand >= 0) needed[operand] = true;
    }
  }
  return needed;
}

std::vector<int> phases(const std::vector<Term>& terms) {
  std::vector<int> result(terms.size());
  for (std::size_t id = 0; id < terms.size(); ++id) {
    for (const int operand : terms[id].operands) {
      if (operand >= 0) result[id] = std::max(result[id], result[operand]);
    }
    if (terms[id].kind == Term::Kind::Reduce && terms[id].source == kReducedLoop) ++result[id];
  }
  return result;
}

int cost(Term::Kind kind, Op op, DType dtype) {
  if (kind == Term::Kind::Constant) return 0;
  if (kind == Term::Kind::Load) return 2;
  if (kind == Term::Kind::Locate) return 4;
  if (kind == Term::Kind::Reduce || kind == Term::Kind::Gather) return 8;
  if (kind == Term::Kind::Search) return 4 * kMathCost;
  if (kind == Term::Kind::Call) return 2 * kMathCost;
  if (kind != Term::Kind::Apply) return 1;
  return (is_complex(dtype) ? 4 : 1) * kCosts[static_cast<int>(op)];
}

Importer::Importer(Nest& target, const Nest& source, const Dims& outer)
    : target_(target), source_(source), axes_(outer), loops_{kKeptLoop, kReducedLoop} {
  while (axes_.size() < source.extents.size()) axes_.push_back(-1);
  while (loops_.size() < source.loop_count) loops_.push_back(-1);
}

int Importer::loop(int source_loop) {
  if (loops_[source_loop] < 0) {
    const int added = target_.loop_count++;
    loops_[source_loop] = added;
    for (const std::int64_t axis : source_.axes_of(source_loop)) {
      axes_[axis] = target_.add_axis(source_.extents[axis], added);
    }
  }
  return static_cast<int>(loops_[source_loop]);
}

Access Importer::translate(int access) {
  const Access& from = source_.accesses[access];
  Access result = from;
  result.strides = {};
  for (int axis = 0; axis < from.strides.size(); ++axis) {
    if (from.strides[axis] == 0) continue;
    if (axes_[axis] < 0) loop(static_cast<int>(source_.loops[axis]));
    while (result.strides.size() <= axes_[axis]) result.strides.push_back(0);
    result.strides[axes_[axis]] = from.strides[axis];
  }
  return result;
}

std::vector<int> Importer::import(std::span<const int> roots,
                                  const std::function<std::optional<int>(const Access&)>& forward) {
  const std::vector<bool> needed = reachable(source_.terms, roots);
  std::vector<int> numbers(needed.size(), -1);
  for (std::size_t id = 0; id < needed.size(); ++id) {
    if (!needed[id]) continue;
    Term term = source_.terms[id];
    for (std::int32_t& operand : term.operands) {
      if (operand >= 0) operand = numbers[operand];
    }
    if (term.kind == Term::Kind::Reduce) term.source = loop(term.source);
    if (term.has_access()) {
      const Access access = translate(term.source);
      if (const std::optional<int> value = forward ? forward(access) : std::nullopt) {
        numbers[id] = *value;
        continue;
      }
      term.source = target_.add(access);
    }
    numbers[id] = target_.add(term);
  }
  std::vector<int> result;
  for (const int root : roots) result.push_back(numbers[root]);
  return result;
}

}  // namespace striate::fusion
