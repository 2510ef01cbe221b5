#include "ops/indexing/indexing.h"

#include <deque>

#include "core/error.h"
#include "ops/primitives/primitives.h"
#include "ops/recording/record.h"
#include "runtime/errors/guard.h"
#include "striate/elementwise.h"
#include "striate/reduction.h"
#include "striate/views.h"

namespace striate {
namespace {

constexpr std::int64_t kSlab = 1 << 18;

/// A number as a 0-d array of this dtype, converted as an assignment does.
Array as_array(const Array& beside, const Operand& value, DType dtype) {
  if (value.array() != nullptr) return *value.array();
  Array result = make_array(ops::device_state_of(beside), Layout::c_order({}), dtype);
  result.assign(value);
  return result;
}

/// The guard of a store: a 0-d bool that says whether the checks of its indices and values all
/// pass. Empty if the store needs no guard.
std::optional<Array> guard_for(const ops::Selection& selection, const Array& values) {
  runtime::Storage* const destination = selection.slice.storage().get();
  if (destination->is_result()) return {};
  std::vector<runtime::Storage*> inputs{values.storage().get()};
  // Placeholder storages carry the checks of the offsets, which are made later.
  std::deque<runtime::Storage> offsets;
  for (const ops::Selection::Term& term : selection.terms) {
    inputs.push_back(term.indices.storage().get());
    inputs.push_back(&offsets.emplace_back(*destination->device, 0));
    set_pending_checks(offsets.back(), term.pending_checks);
  }
  runtime::QueueState& queue = current_queue_state(*destination->device);
  const runtime::CheckList checks = checks_before_store(queue, inputs, {&destination, 1});
  if (checks.empty()) return {};
  return all_pass(queue, checks, values.size());
}

/// Copies an input that may alias the target, or a kernel could read what it has overwritten.
Array apart_from(const Array& target, const Array& input) {
  const runtime::Storage& written = *target.storage();
  const bool aliased =
      input.storage().get() == &written || (input.storage()->exposed && written.exposed);
  return aliased ? copy(input) : input;
}

/// The value with the axes of the offsets, and then those of the slice.
Array arrange(std::string_view operation, const ops::Selection& selection, const Array& given) {
  ops::require_same_device(operation, selection.slice, given);
  const Shape shape = selection.result_shape();
  Array value = apart_from(selection.slice, given);
  while (value.ndim() > shape.size() && value.shape()[0] == 1) value = value(0);
  if (broadcast(value.shape(), shape) != shape) {
    fail<ValueError>(
        "{}: a value of shape {} could not be broadcast to the indexing result of shape {}",
        operation, to_string(given.shape()), to_string(shape));
  }
  Dims index_axes = iota(selection.shape.size());
  for (std::int64_t& axis : index_axes) axis += selection.place;
  return moveaxis(broadcast_to(value, shape), index_axes, iota(index_axes.size()));
}

void write(std::string_view operation, ops::Selection selection, const Array& value,
           std::optional<Op> op = {}, std::array<DType, 2> types = {}) {
  const Array values = arrange(operation, selection, value);
  if (values.size() == 0) return;
  const std::optional<Array> guard = guard_for(selection, values);
  const auto submit = [&](Array offsets, const Array& part) {
    Shape stacked{offsets.size()};
    for (const std::int64_t extent : selection.slice.shape()) stacked.push_back(extent);
    offsets = ravel(offsets);
    primitives::scatter({selection.slice, std::move(offsets), selection.lowest, selection.highest,
                         reshape(part, stacked), op, types, selection.distinct, guard});
  };

  // The offsets are made a slab at a time if they would be larger than the indices, as when those
  // are narrow or broadcast.
  std::int64_t most = std::max(kSlab, selection.reach.nbytes() / 32);
  for (const ops::Selection::Term& term : selection.terms)
    most = std::max(most, term.indices.nbytes() / 8);
  const std::int64_t count = element_count(selection.shape);
  if (count <= most) {
    Array offsets = selection.offsets();
    selection.terms.clear();
    return submit(std::move(offsets), values);
  }
  for (ops::Selection::Term& term : selection.terms)
    term.indices = apart_from(selection.slice, term.indices);
  const std::int64_t rows = std::max<std::int64_t>(most / (count / selection.shape[0]), 1);
  for (std::int64_t first = 0; first < selection.shape[0]; first += rows)
    submit(selection.offsets(slice(first, first + rows)), values(slice(first, first + rows)));
}

/// `masked.view[masked.mask] = values`, if that can be done with no offsets.
bool try_masked_store(const ops::Masked& masked, const Array& values) {
  const runtime::Storage& target = *masked.view.storage();
  const auto plain = [&](const Array& input) {
    const runtime::Storage& storage = *input.storage();
    return storage.device == target.device && &storage != &target && !storage.has_checks &&
           !(storage.exposed && target.exposed);
  };
  return masked.view.flags().c_contiguous && values.ndim() == 1 && plain(masked.mask) &&
         plain(values) &&
         primitives::try_spread(ravel(masked.mask), ravel(values), ravel(masked.view));
}

/// Whether the index's mask covers all the axes that its other entries leave.
bool is_whole(const std::optional<ops::Masked>& masked, const Selectors& selectors) {
  return masked && std::ranges::any_of(selectors, [&](const Selector& selector) {
           const auto* array = std::get_if<Array>(&selector.entry);
           return array != nullptr && array->ndim() == masked->view.ndim();
         });
}

/// Indexes a vector by a vector of integers, if a CPU can do that at once and with no kernel.
std::optional<Array> try_short_gather(const Array& x, const Selectors& selectors) {
  runtime::DeviceState& device = ops::device_state_of(x);
  if (x.ndim() != 1 || selectors.size() != 1 || !device.backend().is_host()) return {};
  const auto* indices = std::get_if<Array>(&selectors[0].entry);
  if (indices == nullptr || indices->ndim() != 1 || !is_integer(indices->dtype()) ||
      &ops::device_state_of(*indices) != &device || x.storage()->has_checks ||
      indices->storage()->has_checks)
    return {};
  const LayoutRef& layout = indices->layout();
  const bool packed = layout->strides()[0] == 1 && layout->size() > 0;
  Array result = make_array(device, packed ? layout : Layout::c_order(layout->shape()), x.dtype());
  if (result.size() == 0) return result;
  using Outcome = runtime::Immediate::Outcome;
  Outcome outcome = Outcome::Declined;
  const auto take = [&](runtime::Immediate& immediate) {
    outcome = immediate.take(x, *indices, result);
    return outcome == Outcome::Done;
  };
  runtime::QueueState& queue = current_queue_state(device);
  if (queue.at_once(take)) return result;
  if (outcome != Outcome::NeedsMemory) return {};
  {
    const runtime::DeviceLock lock(device);
    device.provide_memory(*result.storage(), nullptr);
  }
  if (!queue.at_once(take)) return {};
  return result;
}

/// The index that has `indices` on one axis, and every position on the others.
Selectors along_axis(std::string_view operation, const Array& x, const Selector& indices,
                     std::int64_t given_axis) {
  const auto* array = std::get_if<Array>(&indices.entry);
  if (array == nullptr || !is_integer(array->dtype()))
    fail<IndexError>("{}: indices must be an array of integers", operation);
  const int chosen = normalize_axis(operation, given_axis, x.ndim());
  if (array->ndim() != x.ndim()) {
    fail<ValueError>("{}: the indices have shape {}, but need as many axes as the array's {}",
                     operation, to_string(array->shape()), to_string(x.shape()));
  }
  Selectors selectors;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (axis == chosen) {
      selectors.push_back(indices);
      continue;
    }
    const std::int64_t extent = x.shape()[axis];
    selectors.emplace_back(reshape(ops::positions(ops::device_state_of(x), extent),
                                   ops::along(axis, extent, x.ndim())));
    selectors.back().range = {0, extent - 1};
  }
  return selectors;
}

}  // namespace

Array gather(const Array& x, const Selectors& selectors, const IndexOptions& options) {
  return ordered(options, [&] {
    if (std::optional<Array> result = try_short_gather(x, selectors)) return std::move(*result);
    const std::optional<ops::Masked> masked = ops::lone_mask(x, selectors);
    if (is_whole(masked, selectors))
      return primitives::compact(ravel(masked->mask), ravel(masked->view));
    return ops::select(options.name, x, selectors).gather(false);
  });
}

void scatter(const Array& x, const Selectors& selectors, const Operand& value,
             const IndexOptions& options) {
  ordered(options, [&] {
    ops::require_writeable(options.name, x);
    const Array source = asarray(as_array(x, value, x.dtype()), {.dtype = x.dtype()});
    // A value that is the same for every true element needs no count of them.
    const std::optional<ops::Masked> masked = ops::lone_mask(x, selectors);
    const Array each = source.size() == 1 ? reshape(source, {}) : source;
    if (masked && each.ndim() <= masked->trailing &&
        broadcast(each.shape(), masked->view.shape()) == masked->view.shape()) {
      where(masked->mask, each, masked->view, {.out = masked->view});
    } else if (!is_whole(masked, selectors) || !try_masked_store(*masked, source)) {
      write(options.name, ops::select(options.name, x, selectors), source);
    }
    return x;
  });
}

void apply_at(Op op, const Array& x, const Selectors& selectors,
              const std::optional<Operand>& value, const QueueOptions& options) {
  ordered(options, [&] {
    const std::string operation = fmt::format("{}.at", name(op));
    if (arity(op) != (value ? 2 : 1))
      fail<ValueError>("{}: {} takes {} operands, the array included", operation, name(op),
                       arity(op));
    ops::require_writeable(operation, x);
    const Operand other = value.value_or(false);
    const std::array<OperandType, 2> types{{{x.dtype(), false}, {other.dtype(), other.weak()}}};
    const Signature signature = resolve(op, std::span(types).first(arity(op)), {});
    const Array values = as_array(x, other, signature.operands[1]);
    if (op == Op::Pow && is_signed(signature.result) && values.size() > 0)
      ops::require_natural(values);
    write(operation, ops::select(operation, x, selectors), values, op,
          {signature.operands[0], signature.operands[1]});
    return x;
  });
}

Array take(const Array& x, const Selector& indices, std::int64_t axis,
           const QueueOptions& options) {
  return ordered(options, [&] {
    Selectors selectors(normalize_axis("take", axis, x.ndim()), all);
    selectors.push_back(indices);
    if (auto* array = std::get_if<Array>(&selectors.back().entry);
        array && array->dtype() == DType::Bool)
      *array = astype(*array, DType::Int8);
    return ops::select("take", x, selectors).gather(true);
  });
}

Array take_along_axis(const Array& x, const Selector& indices, std::int64_t axis,
                      const QueueOptions& options) {
  return ordered(options, [&] {
    constexpr std::string_view name = "take_along_axis";
    return ops::select(name, x, along_axis(name, x, indices, axis)).gather(false);
  });
}

void put_along_axis(const Array& x, const Selector& indices, const Operand& values,
                    std::int64_t axis, const QueueOptions& options) {
  ordered(options, [&] {
    constexpr std::string_view name = "put_along_axis";
    scatter(x, along_axis(name, x, indices, axis), values, {.name = name});
    return x;
  });
}

Array flatnonzero(const Array& x, const QueueOptions& options) {
  return ordered(options, [&] {
    if (x.size() == 0) return ops::positions(ops::device_state_of(x), 0);
    return primitives::compact(ravel(asarray(x, {.dtype = DType::Bool})), {});
  });
}

std::vector<Array> nonzero(const Array& x, const QueueOptions& options) {
  const CallScope call(options.queue, options.depends);
  if (x.ndim() == 0)
    fail<ValueError>("nonzero: a 0-d array has no positions; give it an axis first");
  std::vector<Array> positions(x.ndim(), flatnonzero(x));
  for (int axis = x.ndim() - 1; axis > 0; --axis) {
    positions[axis - 1] = floor_divide(positions[axis], x.shape()[axis]);
    positions[axis] = positions[axis] - positions[axis - 1] * x.shape()[axis];
  }
  return positions;
}

}  // namespace striate
