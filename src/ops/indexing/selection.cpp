// From an index with arrays to offsets: NumPy's rules, and the checks.

#include "core/error.h"
#include "ops/indexing/indexing.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/reduction.h"
#include "striate/views.h"

namespace striate::ops {
namespace {

using fusion::Node;

/// An array among the entries, and the first axis of the view that it indexes.
struct Entry {
  const Selector* selector;
  Array array;
  int axis;
  /// The same axis, as the caller numbers it.
  int given_axis;
};

/// The view that the basic entries select, in which the arrays' axes are left whole.
struct Parsed {
  Array view;
  std::vector<Entry> entries;
  /// The axis of the view where the first array or integer stands, if all stand together.
  std::optional<int> place;
};

bool is_mask(const Array& array) { return array.dtype() == DType::Bool; }

int axes_taken(const Selector& selector) {
  if (const auto* array = std::get_if<Array>(&selector.entry))
    return is_mask(*array) ? array->ndim() : 1;
  const Index::Kind kind = std::get<Index>(selector.entry).kind;
  return kind == Index::Kind::Integer || kind == Index::Kind::Slice ? 1 : 0;
}

void check_entry(const Array& x, const Array& view, const Entry& entry) {
  require_same_device("indexing", x, entry.array);
  if (is_inexact(entry.array.dtype())) {
    fail<IndexError>("arrays used as indices must be of integer (or boolean) type, not {}",
                     name(entry.array.dtype()));
  }
  for (int i = 0; is_mask(entry.array) && i < entry.array.ndim(); ++i) {
    const std::int64_t given = entry.array.shape()[i];
    if (given == view.shape()[entry.axis + i] || given == 0) continue;
    fail<IndexError>(
        "boolean index did not match indexed array along axis {}; size of axis is {} but size of "
        "corresponding boolean axis is {}",
        entry.given_axis + i, view.shape()[entry.axis + i], given);
  }
}

Parsed parse(const Array& x, const Selectors& selectors) {
  int taken = 0;
  for (const Selector& selector : selectors) taken += axes_taken(selector);
  std::vector<Index> basic;
  std::vector<Entry> entries;
  std::optional<int> place;
  int runs = 0;
  bool in_run = false;
  int axis = 0;
  int given_axis = 0;
  for (const Selector& selector : selectors) {
    const auto* array = std::get_if<Array>(&selector.entry);
    const Index::Kind kind = array ? Index::Kind::Integer : std::get<Index>(selector.entry).kind;
    const bool advanced = kind == Index::Kind::Integer;
    if (advanced && !in_run && ++runs == 1) place = axis;
    in_run = advanced;
    const int count = kind == Index::Kind::Ellipsis ? x.ndim() - taken : axes_taken(selector);
    if (array != nullptr) {
      entries.push_back({&selector, *array, axis, given_axis});
      // A 0-d mask indexes a new axis.
      basic.insert(basic.end(), std::max(count, 1), count > 0 ? all : newaxis);
      axis += std::max(count, 1);
    } else {
      basic.push_back(std::get<Index>(selector.entry));
      axis += advanced ? 0 : kind == Index::Kind::NewAxis ? 1 : count;
    }
    given_axis += count;
  }
  Array view = x.index(basic);
  for (Entry& entry : entries) {
    if (is_mask(entry.array) && entry.array.ndim() == 0) entry.array = entry.array(newaxis);
    check_entry(x, view, entry);
  }
  return {std::move(view), std::move(entries), runs == 1 ? place : std::nullopt};
}

Array locate(const Array& indices, std::int64_t extent, std::int64_t stride,
             runtime::SharedChecks pending_checks) {
  const std::array<Operand, 3> operands{indices, extent, stride};
  Array offsets = result_for("indexing", operands, DType::Int64, {});
  set_pending_checks(*offsets.storage(), std::move(pending_checks));
  record_map({.kind = Node::Kind::Locate, .result = DType::Int64}, operands,
             std::array{DType::Int64, DType::Int64, DType::Int64}, offsets);
  return offsets;
}

/// Raises at once if the host can test the indices. Otherwise returns the device's pending check.
runtime::SharedChecks check_bounds(std::string_view operation, const Entry& entry,
                                   std::int64_t extent) {
  const bool is_signed = striate::is_signed(entry.array.dtype());
  const auto make_error = [=, name = std::string(operation),
                           axis = entry.given_axis](std::int64_t index) {
    return std::make_exception_ptr(IndexError(fmt::format(
        "{}: index {} is out of bounds for axis {} with size {}", name,
        is_signed ? std::to_string(index) : std::to_string(static_cast<std::uint64_t>(index)), axis,
        extent)));
  };
  const std::int64_t low = is_signed ? -extent : 0;
  const auto& range = entry.selector->range;
  // On an empty axis even index 0, which replaces a bad one, is out of bounds, so raise now.
  if (!range && extent == 0)
    std::rethrow_exception(make_error(max(entry.array).item<std::int64_t>()));
  if (!range)
    return device_state_of(entry.array)
        .checks()
        .begin_or_raise(entry.array, low, extent, make_error);
  for (const std::int64_t index : {range->first, range->second}) {
    if (index < low || index >= extent) std::rethrow_exception(make_error(index));
  }
  return nullptr;
}

Array without_axes(const Array& x, AxisMask dropped) {
  Dims kept;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!contains(dropped, axis)) kept.push_back(axis);
  }
  return view(x, take(x.shape(), kept), take(x.layout()->strides(), kept));
}

}  // namespace

Shape along(int axis, std::int64_t length, int ndim) {
  Shape shape = Shape::filled(ndim, 1);
  shape[axis] = length;
  return shape;
}

Selection select(std::string_view operation, const Array& x, const Selectors& selectors) {
  const auto [reach, given, place] = parse(x, selectors);
  std::vector<Entry> entries;
  for (const Entry& entry : given) {
    if (!is_mask(entry.array)) {
      entries.push_back(entry);
      continue;
    }
    int axis = entry.axis;
    for (const Array& positions : nonzero(entry.array))
      entries.push_back({nullptr, positions, axis++, 0});
  }

  Shape shape;
  AxisMask indexed = 0;
  for (const Entry& entry : entries) {
    const std::optional<Shape> joint = broadcast(shape, entry.array.shape());
    if (!joint) {
      fail<IndexError>(
          "shape mismatch: indexing arrays could not be broadcast together with shapes {} {}",
          to_string(shape), to_string(entry.array.shape()));
    }
    shape = *joint;
    indexed |= axis_bit(entry.axis);
  }
  Selection selection{.reach = reach,
                      .slice = without_axes(reach, indexed),
                      .shape = shape,
                      .place = place.value_or(0)};
  if (selection.slice.ndim() + shape.size() > kMaxAxes)
    fail<IndexError>("the index would give more than the {} axes that an array can have", kMaxAxes);
  selection.distinct = given.size() == 1 && is_mask(given[0].array);
  if (element_count(shape) == 0) return selection;

  for (const Entry& entry : entries) {
    const std::int64_t extent = reach.shape()[entry.axis];
    const std::int64_t stride = reach.layout()->strides()[entry.axis];
    runtime::SharedChecks pending_checks =
        entry.selector ? check_bounds(operation, entry, extent) : nullptr;
    selection.terms.push_back({entry.array, extent, stride, std::move(pending_checks)});
    (stride < 0 ? selection.lowest : selection.highest) += stride * (extent - 1);
  }
  return selection;
}

std::optional<Masked> lone_mask(const Array& x, const Selectors& selectors) {
  const auto [view, entries, place] = parse(x, selectors);
  if (entries.size() != 1 || !is_mask(entries[0].array) || entries[0].array.size() == 0 || !place)
    return {};
  const Array& mask = entries[0].array;
  const int trailing = view.ndim() - entries[0].axis - mask.ndim();
  Shape shape = Shape::filled(view.ndim(), 1);
  std::copy(mask.shape().begin(), mask.shape().end(), shape.begin() + entries[0].axis);
  return Masked{view, reshape(mask, shape), trailing};
}

Array Selection::offsets(const std::optional<Index>& rows) const {
  if (terms.empty()) return zeros(shape, {DType::Int64, slice.device()});
  const auto part = [&](const Term& term) {
    const Array& all = term.indices;
    const bool varies = rows && all.ndim() == shape.size() && all.shape()[0] > 1;
    return locate(varies ? all(*rows) : all, term.extent, term.stride, term.pending_checks);
  };
  Array total = part(terms[0]);
  for (const Term& term : std::span(terms).subspan(1)) total = total + part(term);
  return total;
}

Shape Selection::result_shape() const {
  Shape whole(std::span(slice.shape().begin(), place));
  for (const std::int64_t extent : shape) whole.push_back(extent);
  for (int axis = place; axis < slice.ndim(); ++axis) whole.push_back(slice.shape()[axis]);
  return whole;
}

Array Selection::gather(bool c_order) const {
  const Array offsets = this->offsets();
  const Shape whole = result_shape();
  const auto slice_axis = [&](std::int64_t axis) {
    return axis < place ? axis : axis + offsets.ndim();
  };
  Dims order;
  Dims offset_strides = Dims::filled(whole.size(), 0);
  Dims table_strides = offset_strides;
  for (const std::int64_t axis : offsets.layout()->memory_order()) {
    order.push_back(place + axis);
    offset_strides[place + axis] = offsets.layout()->strides()[axis];
  }
  for (const std::int64_t axis : slice.layout()->memory_order()) {
    order.push_back(slice_axis(axis));
    table_strides[slice_axis(axis)] = slice.layout()->strides()[axis];
  }
  Array result =
      make_array(device_state_of(slice),
                 c_order ? Layout::c_order(whole) : Layout::packed(whole, order), slice.dtype());
  const Array spread = view(offsets, whole, offset_strides);
  record_lookup({.kind = Node::Kind::Gather, .result = slice.dtype()}, std::array{Operand(spread)},
                std::array{DType::Int64}, view(slice, whole, table_strides), reach, result);
  return result;
}

Array take_trusted(const Array& x, const Array& indices, int axis) {
  Shape line = x.shape();
  line[axis] = 1;
  const Shape shape = broadcast_shapes(std::array{line, indices.shape()});
  Array result = make_array(device_state_of(x), Layout::c_order(shape), x.dtype());
  const Array offsets = locate(indices, x.shape()[axis], x.layout()->strides()[axis], nullptr);
  record_lookup({.kind = Node::Kind::Gather, .result = x.dtype()}, std::array{Operand(offsets)},
                std::array{DType::Int64}, broadcast_to(view(x, line, x.layout()->strides()), shape),
                x, result);
  return result;
}

Array checked(const Array& values, std::int64_t low, std::int64_t high,
              runtime::ErrorMaker make_error) {
  runtime::SharedChecks pending_checks;
  if (values.size() > 0)
    pending_checks =
        device_state_of(values).checks().begin_or_raise(values, low, high, std::move(make_error));
  Array result = make_array(device_state_of(values), layout_like(values, Order::K), DType::Int64);
  set_pending_checks(*result.storage(), std::move(pending_checks));
  record_copy(values, result);
  return result;
}

Array checked(const Array& values, std::int64_t low, std::int64_t high,
              const std::string& message) {
  if (is_inexact(values.dtype()))
    fail<TypeError>("{}: needs integers, not {}", message.substr(0, message.find(':')),
                    name(values.dtype()));
  return checked(values, low, high, [message](std::int64_t value) {
    return std::make_exception_ptr(ValueError(fmt::format(fmt::runtime(message), value)));
  });
}

}  // namespace striate::ops
