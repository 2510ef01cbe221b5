#include "striate/splitting.h"

#include "core/error.h"
#include "core/layout.h"
#include "ops/formulas.h"
#include "ops/recording/ordered_all.h"

namespace striate {
namespace {

/// Where to cut an axis into sections that are as equal as can be.
std::vector<std::int64_t> even_cuts(std::int64_t length, std::int64_t count) {
  if (count <= 0)
    fail<ValueError>("array_split: the number of sections must be positive, not {}", count);
  const std::int64_t most = Device("cpu").info().memory_bytes / std::int64_t{sizeof(Array)};
  if (count > most) fail<MemoryError>("array_split: the host has no room for {} results", count);
  std::vector<std::int64_t> cuts;
  cuts.reserve(count - 1);
  for (std::int64_t i = 1; i < count; ++i)
    cuts.push_back(i * (length / count) + std::min(i, length % count));
  return cuts;
}

std::vector<Array> parts_between(const Array& x, int axis, std::span<const std::int64_t> cuts) {
  std::vector<Array> parts;
  parts.reserve(cuts.size() + 1);
  std::int64_t start = 0;
  for (const std::int64_t stop : cuts) {
    parts.push_back(ops::part(x, axis, start, stop));
    start = stop;
  }
  parts.push_back(ops::part(x, axis, start, {}));
  return parts;
}

}  // namespace

std::vector<Array> array_split(const Array& x, const Sections& sections, std::int64_t given_axis,
                               const QueueOptions& options) {
  return ops::ordered_all(options, [&] {
    const int axis = normalize_axis("array_split", given_axis, x.ndim());
    if (const auto* count = std::get_if<std::int64_t>(&sections.value))
      return parts_between(x, axis, even_cuts(x.shape()[axis], *count));
    return parts_between(x, axis, std::get<std::vector<std::int64_t>>(sections.value));
  });
}

std::vector<Array> split(const Array& x, const Sections& sections, std::int64_t axis,
                         const QueueOptions& options) {
  const std::int64_t length = x.shape()[normalize_axis("split", axis, x.ndim())];
  const auto* count = std::get_if<std::int64_t>(&sections.value);
  if (count != nullptr && *count > 0 && length % *count != 0) {
    fail<ValueError>("split: {} sections do not divide axis {} of {} equally", *count, axis,
                     to_string(x.shape()));
  }
  return array_split(x, sections, axis, options);
}

}  // namespace striate
