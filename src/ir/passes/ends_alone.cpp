// Executes the loop symbolically, once for each combination of outcomes of its conditions.

#include "ir/passes/ends_alone.h"
#include "ir/traits.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace striate::ir {
namespace {

/// A retry takes two turns, and a third to see the flag of its `break`.
constexpr int kTurns = 3;
constexpr int kMostPaths = 512;

/// Equal symbols stand for equal values.
using Symbol = int;

struct Term {
  Code code;
  DType type;
  std::uint64_t attribute;
  std::vector<Symbol> operands = {};

  bool operator<(const Term& other) const {
    return std::tie(code, type, attribute, operands) <
           std::tie(other.code, other.type, other.attribute, other.operands);
  }
};

class Path {
 public:
  /// Undecided conditions take their outcomes from `choices`, in order, and extend it when it runs
  /// out.
  Path(const Kernel& kernel, std::vector<bool>& choices) : kernel_(kernel), choices_(choices) {}

  bool ends(Id loop) {
    for (int turn = 0; turn < kTurns; ++turn) {
      if (run(kernel_[loop].body)) return true;
    }
    return false;
  }

 private:
  Symbol symbol(const Term& term) {
    const auto [entry, fresh] = symbols_.try_emplace(term, terms_.size());
    if (fresh) terms_.push_back(term);
    return entry->second;
  }
  Symbol unknown() { return symbol({Code::Read, DType::Bool, terms_.size()}); }

  Symbol computed(const Instruction& instruction) {
    Term term{instruction.code, instruction.type, instruction.attribute};
    for (const std::int64_t operand : instruction.operands) term.operands.push_back(value(operand));
    return symbol(term);
  }

  /// For values from before the loop, only pure arithmetic is followed. The rest are unknown.
  Symbol value(std::int64_t id) {
    if (const auto found = values_.find(id); found != values_.end()) return found->second;
    return values_[id] = is_pure(kernel_[id].code) ? computed(kernel_[id]) : unknown();
  }

  bool choose(Symbol condition) {
    const auto [entry, fresh] = chosen_.try_emplace(condition);
    if (!fresh) return entry->second;
    if (chosen_.size() > choices_.size()) choices_.push_back(false);
    return entry->second = choices_[chosen_.size() - 1];
  }

  bool equal(Symbol a, Symbol b) {
    const Term x = terms_[a], y = terms_[b];
    if (x.code == Code::Bitcast && y.code == Code::Bitcast)
      return equal(x.operands[0], y.operands[0]);
    return a == b ||
           choose(symbol({Code::Equal, DType::Bool, 0, {std::min(a, b), std::max(a, b)}}));
  }

  bool holds(Symbol condition) {
    const Term term = terms_[condition];
    const std::vector<Symbol>& x = term.operands;
    switch (term.code) {
      case Code::Constant: return term.attribute != 0;
      case Code::Not: return !holds(x[0]);
      case Code::And: return holds(x[0]) && holds(x[1]);
      case Code::Or: return holds(x[0]) || holds(x[1]);
      case Code::Select: return holds(holds(x[0]) ? x[1] : x[2]);
      case Code::Equal: return equal(x[0], x[1]);
      case Code::NotEqual: return !equal(x[0], x[1]);
      default: return choose(condition);
    }
  }

  /// Gives the old value of the element.
  Symbol access(const Instruction& instruction) {
    const Dims& x = instruction.operands;
    if (x[1] != kNone && !holds(value(x[1]))) return unknown();
    std::map<Symbol, Symbol>& elements = memory_[instruction.attribute];
    const auto [entry, fresh] = elements.try_emplace(value(x[0]));
    if (fresh) entry->second = unknown();
    const Symbol old = entry->second;
    const bool compares =
        instruction.code == Code::Atomic && instruction.atomic == AtomicKind::CompareExchange;
    const bool only_reads =
        instruction.code == Code::Load || (compares && (x[2] == x[3] || !equal(old, value(x[3]))));
    // Any other index may be the same, and another buffer may overlap this one.
    if (!only_reads) kernel_.aliased ? memory_.clear() : elements.clear();
    return old;
  }

  /// Executes a block, and returns whether it leaves the loop.
  bool run(const std::vector<Id>& block) {
    for (const Id id : block) {
      const Instruction& instruction = kernel_[id];
      const Dims& x = instruction.operands;
      switch (instruction.code) {
        case Code::Exit:
          if (holds(value(x[0]))) return true;
          break;
        case Code::If:
          if (holds(value(x[0]))) run(instruction.body);
          break;
        case Code::Assign: values_[x[0]] = value(x[1]); break;
        case Code::Variable:
        case Code::Read: values_[id] = value(x[0]); break;
        case Code::Load:
        case Code::Store:
        case Code::Atomic: values_[id] = access(instruction); break;
        default: values_[id] = computed(instruction);
      }
    }
    return false;
  }

  const Kernel& kernel_;
  std::vector<bool>& choices_;
  std::vector<Term> terms_;
  std::map<Term, Symbol> symbols_;
  std::map<std::int64_t, Symbol> values_;
  std::map<Symbol, bool> chosen_;
  /// The known contents of memory, by buffer and index.
  std::map<std::uint64_t, std::map<Symbol, Symbol>> memory_;
};

}  // namespace

bool ends_alone(const Kernel& kernel, Id loop) {
  const auto is_beyond_this = [](const Instruction& each) {
    return each.code == Code::Loop || each.code == Code::For || each.code == Code::Barrier;
  };
  if (reaches(kernel, kernel[loop].body, is_beyond_this)) return false;
  std::vector<bool> choices;
  for (int paths = 0; paths < kMostPaths && Path(kernel, choices).ends(loop); ++paths) {
    while (!choices.empty() && choices.back()) choices.pop_back();
    if (choices.empty()) return true;
    choices.back() = true;
  }
  return false;
}

}  // namespace striate::ir
