#include "striate/sorting.h"

#include "core/error.h"
#include "ops/formulas.h"
#include "ops/indexing/indexing.h"
#include "ops/primitives/primitives.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/views.h"

namespace striate {
namespace {

/// The lines along an axis, as the rows of a C-contiguous matrix.
Array as_rows(const Array& x, int axis) {
  return reshape(ravel(moveaxis(x, {axis}, {-1})), {-1, x.shape()[axis]});
}

Array from_rows(const Array& rows, const Array& like, int axis) {
  return moveaxis(reshape(rows, moveaxis(like, {axis}, {-1}).shape()), {-1}, {axis});
}

/// The positions that sort each row. It sorts by each key in turn, so the last key is the primary
/// one.
Array order_by(std::span<const Array> matrices) {
  std::optional<Array> order;
  const auto sort_by = [&](const Array& key) {
    const Array keys =
        order ? ops::take_trusted(key, *order, 1) : asarray(key, {.order = Order::C});
    order = primitives::sort(keys, {.keys = false, .positions = !order, .payload = order}).carried;
  };
  for (const Array& key : matrices) {
    if (!is_complex(key.dtype())) {
      sort_by(key);
      continue;
    }
    sort_by(imag(key));
    sort_by(real(key));
    sort_by(astype(isnan(real(key)), DType::UInt8) * 2 + isnan(imag(key)));
  }
  return *order;
}

Array arrange(const Array& x, int axis, bool positions, primitives::SortOptions options = {}) {
  const Order layout = positions ? Order::C : Order::K;
  const DType dtype = positions ? DType::Int64 : x.dtype();
  const LayoutRef wanted = ops::layout_like(x, layout);
  if (x.size() == 0) return make_array(ops::device_state_of(x), wanted, dtype);
  Array rows = as_rows(x, axis);
  if (is_complex(x.dtype())) {
    const Array order = order_by(std::span(&rows, 1));
    rows = positions ? order : ops::take_trusted(rows, order, 1);
  } else {
    options.keys = !positions;
    options.positions = positions;
    const primitives::Sorted sorted = primitives::sort(rows, options);
    rows = positions ? *sorted.carried : *sorted.keys;
  }
  Array result = from_rows(rows, x, axis);
  if (result.layout()->digest() == wanted->digest()) return result;
  Array laid_out = make_array(ops::device_state_of(x), wanted, dtype);
  laid_out.assign(result);
  return laid_out;
}

Array sort_either(std::string_view operation, const Array& x, const SortOptions& options,
                  bool positions) {
  return ordered(options, [&] {
    const int axis = normalize_axis(operation, options.axis, x.ndim());
    if (!options.descending) return arrange(x, axis, positions);
    // Reversing before and after keeps equal elements in their order.
    const Array reversed = flip(arrange(flip(x, Dims{axis}), axis, positions), Dims{axis});
    return positions ? x.shape()[axis] - 1 - reversed : copy(reversed);
  });
}

Array select_either(std::string_view operation, const Array& x,
                    const std::vector<std::int64_t>& ranks, std::int64_t given_axis,
                    bool positions) {
  const int axis = normalize_axis(operation, given_axis, x.ndim());
  const std::int64_t length = x.shape()[axis];
  primitives::SortOptions options{.first = ranks.empty() ? 0 : length, .last = 0};
  for (const std::int64_t given : ranks) {
    const std::int64_t rank = given < 0 ? given + length : given;
    if (x.size() > 0 && (rank < 0 || rank >= length))
      fail<ValueError>("{}: kth(={}) out of bounds ({})", operation, given, length);
    options.first = std::min(options.first, rank);
    options.last = std::max(options.last, rank);
  }
  return arrange(x, axis, positions, options);
}

}  // namespace

Array sort(const Array& x, const SortOptions& options) {
  return sort_either("sort", x, options, false);
}
Array argsort(const Array& x, const SortOptions& options) {
  return sort_either("argsort", x, options, true);
}

Array partition(const Array& x, const std::vector<std::int64_t>& ranks, std::int64_t axis,
                const QueueOptions& options) {
  return ordered(options, [&] { return select_either("partition", x, ranks, axis, false); });
}
Array argpartition(const Array& x, const std::vector<std::int64_t>& ranks, std::int64_t axis,
                   const QueueOptions& options) {
  return ordered(options, [&] { return select_either("argpartition", x, ranks, axis, true); });
}

Array lexsort(std::span<const Array> keys, std::int64_t given_axis, const QueueOptions& options) {
  return ordered(options, [&] {
    if (keys.empty()) fail<TypeError>("lexsort: needs at least one key");
    const Array& first = keys[0];
    for (const Array& key : keys) {
      ops::require_same_device("lexsort", first, key);
      if (key.shape() == first.shape()) continue;
      fail<ValueError>("lexsort: all keys need the same shape, but got {} and {}",
                       to_string(first.shape()), to_string(key.shape()));
    }
    if (first.ndim() == 0) return zeros_like(first, {.dtype = DType::Int64});
    const int axis = normalize_axis("lexsort", given_axis, first.ndim());
    if (first.size() == 0) return empty_like(first, {.dtype = DType::Int64});
    std::vector<Array> matrices;
    for (const Array& key : keys) matrices.push_back(as_rows(key, axis));
    return asarray(from_rows(order_by(matrices), first, axis), {.order = Order::C});
  });
}

Array searchsorted(const Array& sorted, const Operand& values, Side side,
                   const QueueOptions& options) {
  return ordered(options, [&] {
    if (sorted.ndim() != 1)
      fail<ValueError>("searchsorted: the sorted array needs one axis, but has shape {}",
                       to_string(sorted.shape()));
    // NumPy makes an array of a Python number first, so it is not weak here.
    const Array x =
        values.array() != nullptr ? *values.array() : full({}, values, {.device = sorted.device()});
    ops::require_same_device("searchsorted", sorted, x);
    Array result = make_array(ops::device_state_of(x), Layout::c_order(x.shape()), DType::Int64);
    if (sorted.size() == 0) return zeros_like(result);
    const DType dtype = promote(sorted.dtype(), x.dtype());
    ops::record_lookup({.kind = fusion::Node::Kind::Search,
                        .op = side == Side::Left ? Op::Less : Op::LessEqual,
                        .result = DType::Int64},
                       std::array<Operand, 3>{x, sorted.size(), sorted.layout()->strides()[0]},
                       std::array{dtype, DType::Int64, DType::Int64},
                       broadcast_to(sorted(0), x.shape()), sorted, result);
    return result;
  });
}

Array digitize(const Array& x, const Array& edges, Side side, const QueueOptions& options) {
  return ordered(options, [&] {
    if (is_complex(x.dtype()) || is_complex(edges.dtype()))
      fail<TypeError>("digitize: complex numbers have no bins");
    if (edges.ndim() != 1)
      fail<ValueError>("digitize: the bins need one axis, but have shape {}",
                       to_string(edges.shape()));
    const Side search = side == Side::Left ? Side::Right : Side::Left;
    const Array later = edges(slice(1, {}));
    const Array earlier = edges(slice({}, -1));
    if (!ops::holds(any(later < earlier))) return searchsorted(edges, x, search);
    if (ops::holds(any(later > earlier)))
      fail<ValueError>("digitize: the bins must rise or fall monotonically");
    return edges.size() - searchsorted(flip(edges), x, search);
  });
}

}  // namespace striate
