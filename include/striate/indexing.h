#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "striate/creation.h"
#include "striate/op.h"

/// NumPy's indexing by arrays.
///
/// Indices on a device are checked there. If one is out of range, a result throws IndexError at
/// every read. A store writes nothing, and its destination throws once.
namespace striate {

/// One entry of an index: a basic one, an array of integers, or a mask.
struct Selector {
  Selector(const Index& basic) : entry(basic) {}
  template <std::integral T>
  Selector(T position) : entry(Index(position)) {}
  Selector(const Array& array) : entry(array) {}

  std::variant<Index, Array> entry;
  /// The least and the greatest of the indices, if the host knows them. The bounds are then checked
  /// at the call, not on the device.
  std::optional<std::pair<std::int64_t, std::int64_t>> range = {};
};
using Selectors = std::vector<Selector>;

struct IndexOptions {
  /// The operation's name in error messages.
  std::string_view name = "indexing";
  STRIATE_QUEUE_OPTIONS
};

/// Python's `x[selectors]`, as a new array: `gather(x, {all, columns})`. With integers the call is
/// lazy, and fuses. With a mask it waits for the number of true elements.
Array gather(const Array& x, const Selectors& selectors, const IndexOptions& options = {});
/// `x[selectors] = value`. Of several writes to one element, the last wins.
void scatter(const Array& x, const Selectors& selectors, const Operand& value,
             const IndexOptions& options = {});
/// NumPy's `ufunc.at`: applies `op` in place once for each index, repeated or not. An operation of
/// one operand takes no value.
void apply_at(Op op, const Array& x, const Selectors& selectors,
              const std::optional<Operand>& value = {}, const QueueOptions& options = {});

/// The slices at these positions of an axis, in C order.
Array take(const Array& x, const Selector& indices, std::int64_t axis,
           const QueueOptions& options = {});
/// For each line of `x` along the axis, the elements that the matching line of `indices` names.
Array take_along_axis(const Array& x, const Selector& indices, std::int64_t axis = -1,
                      const QueueOptions& options = {});
void put_along_axis(const Array& x, const Selector& indices, const Operand& values,
                    std::int64_t axis = -1, const QueueOptions& options = {});

/// The positions of the non-zero elements in C order: flat, or with an array for each axis. Both
/// functions wait for the device to count the elements.
Array flatnonzero(const Array& x, const QueueOptions& options = {});
std::vector<Array> nonzero(const Array& x, const QueueOptions& options = {});

/// The flat positions of indices into a shape, in the order `C` or `F`. Reading them throws
/// ValueError if an index is outside the shape.
Array ravel_multi_index(std::span<const Array> indices, const Shape& shape, Order order = Order::C,
                        const QueueOptions& options = {});
/// The inverse of `ravel_multi_index`, with an array for each axis.
std::vector<Array> unravel_index(const Array& positions, const Shape& shape, Order order = Order::C,
                                 const QueueOptions& options = {});

/// For each element of `which`, the matching element of the choice that it names. `which` and the
/// choices broadcast together. Reading the result throws ValueError if an element of `which` is out
/// of range.
Array choose(const Array& which, std::span<const Array> choices, const QueueOptions& options = {});
/// As the other `choose`, with the choices along the first axis of one array.
Array choose(const Array& which, const Array& choices, const QueueOptions& options = {});

/// For each element, the choice of the first condition that holds, or else `otherwise`.
Array select(std::span<const Array> conditions, std::span<const Array> choices,
             const Array& otherwise, const QueueOptions& options = {});

/// Stores the values one after another where a mask of the shape of x holds. If there are too few
/// values, they repeat.
void place(const Array& x, const Array& mask, const Array& values,
           const QueueOptions& options = {});

}  // namespace striate
