#include "ops/products/subscripts.h"

#include <set>

#include "core/error.h"

namespace striate::ops {
namespace {

constexpr std::string_view kEllipsis = "...";

/// How many of an operand's `ndim` axes the ellipsis in its subscripts stands for.
int spare_axes(std::string_view text, int ndim) {
  const bool spreads = text.find(kEllipsis) != std::string_view::npos;
  const std::int64_t named = std::ssize(text) - (spreads ? std::ssize(kEllipsis) : 0);
  if (named > ndim || (named < ndim && !spreads))
    fail<ValueError>("einsum: the subscripts '{}' do not fit {} axes", text, ndim);
  return ndim - static_cast<int>(named);
}

Dims labels_in(std::string_view text, int spare) {
  Dims labels;
  const std::size_t dots = text.find(kEllipsis);
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (i == dots) {
      for (int label = -spare; label < 0; ++label) labels.push_back(label);
      i += kEllipsis.size() - 1;
    } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
      labels.push_back(letter);
    } else {
      fail<ValueError>("einsum: subscripts must be letters and at most one '...', not '{}'", text);
    }
  }
  return labels;
}

}  // namespace

Subscripts parse_subscripts(std::string_view given, std::span<const Array> operands) {
  std::string text(given);
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  std::string_view inputs = std::string_view(text).substr(0, arrow);
  if (const auto count = std::ranges::count(inputs, ',') + 1; count != std::ssize(operands))
    fail<ValueError>("einsum: got {} operands, but subscripts for {}", operands.size(), count);

  std::vector<Dims> terms;
  std::multiset<std::int64_t> used;
  int spread = 0;
  for (const Array& operand : operands) {
    const std::string_view own = inputs.substr(0, inputs.find(','));
    inputs.remove_prefix(std::min(own.size() + 1, inputs.size()));
    const int spare = spare_axes(own, operand.ndim());
    spread = std::max(spread, spare);
    const Dims& labels = terms.emplace_back(labels_in(own, spare));
    used.insert(labels.begin(), labels.end());
  }

  Dims output = labels_in(arrow == std::string::npos ? kEllipsis : text.substr(arrow + 2), spread);
  if (arrow == std::string::npos) {
    for (const std::int64_t label : used) {
      if (label >= 0 && used.count(label) == 1) output.push_back(label);
    }
  }
  if (spread > 0 && std::ranges::count(output, -1) == 0)
    fail<ValueError>("einsum: the output needs '...' for the {} axes that have no subscript",
                     spread);
  for (const std::int64_t label : output) {
    if (std::ranges::count(output, label) > 1 || !used.contains(label))
      fail<ValueError>(
          "einsum: each subscript of the output must be in an operand, and stand once");
  }
  return {std::move(terms), std::move(output)};
}

}  // namespace striate::ops
