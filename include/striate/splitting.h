#pragma once

#include <concepts>
#include <initializer_list>
#include <variant>
#include <vector>

#include "striate/array.h"

/// Views of consecutive parts of an axis.
namespace striate {

/// A number of sections, or the indices to cut at: `split(x, 2)` halves, and `split(x, {2})` cuts
/// after two slices. An index means what it does at either end of a slice.
struct Sections {
  template <std::integral T>
  Sections(T count) : value(static_cast<std::int64_t>(count)) {}
  Sections(std::initializer_list<std::int64_t> indices) : value(std::vector(indices)) {}
  Sections(std::vector<std::int64_t> indices) : value(std::move(indices)) {}

  std::variant<std::int64_t, std::vector<std::int64_t>> value;
};

/// Splits an axis into views. If a number of sections does not divide the axis, the first ones are
/// longer by one.
std::vector<Array> array_split(const Array& x, const Sections& sections, std::int64_t axis = 0,
                               const QueueOptions& options = {});
/// As `array_split`, but a number of sections must divide the axis.
std::vector<Array> split(const Array& x, const Sections& sections, std::int64_t axis = 0,
                         const QueueOptions& options = {});

}  // namespace striate
