// The search for an order in which to contract einsum's operands.
//
// The order decides how the result is rounded, so the costs and the ties between them are NumPy's.

#include <array>
#include <bitset>
#include <cstdlib>
#include <tuple>

#include "core/blocking.h"
#include "core/error.h"
#include "core/interrupt.h"
#include "core/layout.h"
#include "ops/products/subscripts.h"
#include "striate/products.h"

namespace striate {
namespace {

/// A label's bit is its absolute value. An ellipsis's labels then stay below the letters.
constexpr int kLabelBits = 128;
static_assert(kMaxAxes < 'A' && 'z' < kLabelBits);
using LabelSet = std::bitset<kLabelBits>;
/// The labels of each operand that is still to be contracted.
using Terms = std::vector<LabelSet>;
using Path = std::vector<Dims>;

LabelSet set_of(const Dims& labels) {
  LabelSet set;
  for (const std::int64_t label : labels) set.set(std::abs(label));
  return set;
}

LabelSet union_of(const Terms& terms) {
  LabelSet set;
  for (const LabelSet& term : terms) set |= term;
  return set;
}

/// The contraction of the terms at two positions, of which `first` is the lower.
struct Pair {
  int first;
  int second;
  LabelSet product;
  double operations;
  /// The elements of the product, less those of the two terms.
  double growth;
};

Terms after(Terms terms, const Pair& pair) {
  terms.erase(terms.begin() + pair.second);
  terms.erase(terms.begin() + pair.first);
  terms.push_back(pair.product);
  return terms;
}

/// What contractions cost. Counts are doubles, since those of bad orders overflow any integer.
class CostModel {
 public:
  CostModel(const ops::Subscripts& subscripts, std::span<const Array> operands,
            std::optional<std::int64_t> memory_limit)
      : output_(set_of(subscripts.output)) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      for (int axis = 0; axis < operands[i].ndim(); ++axis)
        add_axis(subscripts.inputs[i][axis], operands[i].shape()[axis], i);
    }
    double largest = size(output_);
    for (const Dims& labels : subscripts.inputs) {
      double elements = 1;
      for (const std::int64_t label : labels) elements *= extent(std::abs(label));
      largest = std::max(largest, elements);
    }
    limit_ = memory_limit ? static_cast<double>(*memory_limit) : largest;
  }

  const LabelSet& output() const { return output_; }

  /// The multiplications and additions that join `count` terms with these labels in one loop.
  double operations(const LabelSet& labels, const LabelSet& kept, int count) const {
    return size(labels) * (count - 1 + (labels == kept ? 0 : 1));
  }

  /// Empty if the product is over the memory limit.
  std::optional<Pair> pair(const Terms& terms, int first, int second) const {
    LabelSet needed = output_;
    for (int i = 0; i < std::ssize(terms); ++i) {
      if (i != first && i != second) needed |= terms[i];
    }
    const LabelSet labels = terms[first] | terms[second];
    const LabelSet product = labels & needed;
    const double elements = size(product);
    if (elements > limit_) return std::nullopt;
    return Pair{first, second, product, operations(labels, product, 2),
                elements - size(terms[first]) - size(terms[second])};
  }

 private:
  void add_axis(std::int64_t label, std::int64_t length, std::size_t operand) {
    const int bit = static_cast<int>(std::abs(label));
    if (std::ranges::count(bits_, bit) == 0) {
      bits_.push_back(bit);
      lengths_[bit] = length;
    } else if (lengths_[bit] == 1) {
      lengths_[bit] = length;
    } else if (length != 1 && length != lengths_[bit]) {
      fail<ValueError>("einsum: an axis of '{}' has length {} in operand {}, but {} before that",
                       label < 0 ? "..." : std::string(1, static_cast<char>(label)), length,
                       operand, lengths_[bit]);
    }
  }

  double extent(std::int64_t bit) const { return static_cast<double>(lengths_[bit]); }

  double size(const LabelSet& labels) const {
    double elements = 1;
    for (const int bit : bits_) {
      if (labels[bit]) elements *= extent(bit);
    }
    return elements;
  }

  LabelSet output_;
  /// The bits of the labels that occur.
  std::vector<int> bits_;
  std::array<std::int64_t, kLabelBits> lengths_{};
  double limit_ = 0;
};

/// Drops the candidates that share a term with `taken`, and gives the others their new positions.
/// Their products and costs stay right, since `taken` keeps every label that they share with it.
void update_candidates(std::vector<Pair>& candidates, const Pair& taken) {
  const auto is_used = [&](int i) { return i == taken.first || i == taken.second; };
  std::erase_if(candidates,
                [&](const Pair& pair) { return is_used(pair.first) || is_used(pair.second); });
  const auto moved = [&](int i) { return i - int{i > taken.first} - int{i > taken.second}; };
  for (Pair& pair : candidates) {
    pair.first = moved(pair.first);
    pair.second = moved(pair.second);
  }
}

Path greedy_path(const CostModel& model, Terms terms) {
  // No path may cost more than one loop over all the terms.
  const double budget =
      model.operations(union_of(terms), model.output(), static_cast<int>(terms.size()));
  double spent = 0;
  Path path;
  std::vector<Pair> candidates;
  while (terms.size() > 1) {
    const int count = static_cast<int>(terms.size());
    const auto add_candidates = [&](int least_second, bool outer_products) {
      for (int first = 0; first < count; ++first) {
        for (int second = std::max(first + 1, least_second); second < count; ++second) {
          if (!outer_products && (terms[first] & terms[second]).none()) continue;
          const std::optional<Pair> pair = model.pair(terms, first, second);
          if (pair && spent + pair->operations <= budget) candidates.push_back(*pair);
        }
      }
    };
    // After a step, only the pairs with its product are new.
    add_candidates(path.empty() ? 0 : count - 1, false);
    if (candidates.empty()) add_candidates(0, true);
    if (candidates.empty()) {
      path.push_back(iota(count));
      break;
    }
    const Pair best = std::ranges::min(
        candidates, {}, [](const Pair& pair) { return std::tuple(pair.growth, pair.operations); });
    update_candidates(candidates, best);
    terms = after(std::move(terms), best);
    path.push_back({best.first, best.second});
    spent += best.operations;
  }
  return path;
}

/// Tries every sequence of pairs, depth first. The best leaves the fewest terms, and then takes the
/// fewest operations. The first one found wins a tie.
class OptimalSearch {
 public:
  OptimalSearch(const CostModel& model, const Terms& terms)
      : model_(model), fewest_terms_(static_cast<int>(terms.size())) {
    extend(terms, 0);
  }

  Path path() const {
    Path path = best_;
    if (fewest_terms_ > 1) path.push_back(iota(fewest_terms_));
    return path;
  }

 private:
  /// This many visits take some tens of milliseconds.
  static constexpr std::int64_t kVisitsPerPoll = 1 << 16;

  void extend(const Terms& terms, double spent) {
    if (++visits_ % kVisitsPerPoll == 0 && interruptible()) poll_interrupt();
    if (fewest_terms_ == 1 && spent >= least_spent_) return;
    const int count = static_cast<int>(terms.size());
    if (std::tuple(count, spent) < std::tuple(fewest_terms_, least_spent_)) {
      fewest_terms_ = count;
      least_spent_ = spent;
      best_ = steps_;
    }
    for (int first = 0; first < count; ++first) {
      for (int second = first + 1; second < count; ++second) {
        const std::optional<Pair> pair = model_.pair(terms, first, second);
        if (!pair) continue;
        steps_.push_back({first, second});
        extend(after(terms, *pair), spent + pair->operations);
        steps_.pop_back();
      }
    }
  }

  const CostModel& model_;
  Path steps_;
  Path best_;
  int fewest_terms_;
  double least_spent_ = 0;
  std::int64_t visits_ = 0;
};

}  // namespace

std::vector<Dims> einsum_path(std::string_view subscripts, std::span<const Array> operands,
                              const PathOptions& options) {
  const ops::Subscripts parsed = ops::parse_subscripts(subscripts, operands);
  const CostModel model(parsed, operands, options.memory_limit);
  Terms terms;
  for (const Dims& labels : parsed.inputs) terms.push_back(set_of(labels));
  // A product that sums nothing fuses into one loop, whatever the order.
  if (terms.size() <= 2 || union_of(terms) == model.output())
    return {iota(static_cast<int>(terms.size()))};
  if (options.search == PathSearch::Greedy) return greedy_path(model, std::move(terms));
  const BlockingRegion region;
  return OptimalSearch(model, terms).path();
}

}  // namespace striate
