#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

/// NumPy's basic indices, for `Array::operator()`. `all` is declared in reduction.h.
namespace striate {

/// One entry of a basic index: an integer, `slice(...)`, `all`, `newaxis` or `ellipsis`.
struct Index {
  enum class Kind : std::uint8_t { Integer, Slice, NewAxis, Ellipsis };

  constexpr explicit Index(Kind kind) : kind(kind) {}
  template <std::integral T>
  constexpr Index(T position) : kind(Kind::Integer), start(static_cast<std::int64_t>(position)) {
    // An unsigned `0 - 1` is out of range, and must not count from the end.
    if (std::unsigned_integral<T> && *start < 0) start = INT64_MAX;
  }

  Kind kind;
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> stop;
  std::int64_t step = 1;
};

/// Python's `start:stop:step`. Pass `{}` to leave an end open.
constexpr Index slice(std::optional<std::int64_t> start, std::optional<std::int64_t> stop,
                      std::int64_t step = 1) {
  Index result(Index::Kind::Slice);
  result.start = start;
  result.stop = stop;
  result.step = step;
  return result;
}

inline constexpr Index newaxis{Index::Kind::NewAxis};
inline constexpr Index ellipsis{Index::Kind::Ellipsis};

}  // namespace striate
