#include "ops/products/gemm.h"

#include <climits>

#include "device/jobs/linear_algebra.h"
#include "ops/primitives/call.h"
#include "ops/recording/record.h"
#include "striate/views.h"

namespace striate::ops {
namespace {

Dims joined(std::initializer_list<Dims> lists) {
  Dims all;
  for (const Dims& list : lists) {
    for (const std::int64_t value : list) all.push_back(value);
  }
  return all;
}

/// Matrices with sides this long are worth a call each, rather than a copy that stacks them.
constexpr std::int64_t kLongSide = 16;

/// The last run of `kept` axes along which only `own` varies. They become the rows or the columns
/// of its matrices.
Dims own_axes(const Dims& kept, const Array& own, const Array& other) {
  int end = kept.size();
  while (end > 0 && other.shape()[kept[end - 1]] > 1) --end;
  const Dims& strides = own.layout()->strides();
  int begin = end;
  for (std::int64_t side = 1; begin > 0 && other.shape()[kept[begin - 1]] == 1; --begin) {
    if (side >= kLongSide &&
        strides[kept[begin - 1]] != strides[kept[begin]] * own.shape()[kept[begin]])
      break;
    side *= own.shape()[kept[begin - 1]];
  }
  return Dims(std::span(kept.begin() + begin, kept.begin() + end));
}

/// How BLAS would address a stack's transposes, which are column-major where it is row-major.
std::optional<device::Gemm::Matrices> transposes_of(const Array& stack) {
  const int last = stack.ndim() - 1;
  const Dims& strides = stack.layout()->strides();
  if (std::ranges::min(strides) < 0) return {};
  for (const bool transposed : {false, true}) {
    const int inner = transposed ? last - 1 : last;
    const std::int64_t pitch = strides[transposed ? last : last - 1];
    if (strides[inner] == 1 && pitch >= stack.shape()[inner] && pitch <= INT_MAX)
      return device::Gemm::Matrices{static_cast<int>(pitch), last > 1 ? strides[last - 2] : 0,
                                    transposed};
  }
  return {};
}

/// The operand as matrices that BLAS can take, which needs a copy only for an awkward layout.
Array as_matrices(const Array& x, const Dims& batch, const Dims& rows, const Dims& columns,
                  DType dtype) {
  const Dims order = joined({batch, rows, columns});
  const Array arranged = view(x, take(x.shape(), order), take(x.layout()->strides(), order));
  const Shape shape =
      joined({take(x.shape(), batch),
              {element_count(take(x.shape(), rows)), element_count(take(x.shape(), columns))}});
  const Array stack = reshape(asarray(arranged, {.dtype = dtype}), shape);
  return transposes_of(stack) ? stack : copy(stack, Order::C);
}

/// `stacks` are a, b and their product, with one batch shape. BLAS takes one batch axis at a time.
void multiply(device::Backend& backend, device::Gemm job, std::array<Array, 3> stacks) {
  const Shape shape = stacks[2].shape();
  const auto flat = [](const Array& stack) {
    const Shape& own = stack.shape();
    const std::int64_t rows = own[own.size() - 2];
    return Shape{stack.size() / (rows * own.back()), rows, own.back()};
  };
  if (!std::ranges::all_of(stacks, [&](const Array& stack) {
        return reshaped_strides(*stack.layout(), flat(stack)).has_value();
      })) {
    const Dims shortest{std::min_element(shape.begin(), shape.end() - 2) - shape.begin()};
    for (Array& stack : stacks) stack = moveaxis(stack, shortest, {0});
    for (std::int64_t i = 0; i < stacks[2].shape()[0]; ++i)
      multiply(backend, job, {stacks[0](i), stacks[1](i), stacks[2](i)});
    return;
  }
  for (Array& stack : stacks) stack = reshape(stack, flat(stack));
  // A row-major a b is a column-major b' a'.
  job.batch = static_cast<int>(stacks[2].shape()[0]);
  job.operands = {*transposes_of(stacks[1]), *transposes_of(stacks[0]), *transposes_of(stacks[2])};
  primitives::call("matrix product", *backend.prepare_gemm(job),
                   {{stacks[1]}, {stacks[0]}, {stacks[2], true}});
}

}  // namespace

std::optional<Array> library_product(const std::array<Array, 2>& operands, const Dims& axes,
                                     DType dtype) {
  const auto& [a, b] = operands;
  const Shape shape = *broadcast(a.shape(), b.shape());
  Dims summed;
  Dims kept;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) (contains(to_mask(axes), axis) ? summed : kept).push_back(axis);
  }
  const Dims rows = own_axes(kept, a, b);
  const Dims columns = own_axes(kept, b, a);
  if (rows.empty() || columns.empty() || summed.empty() ||
      take(a.shape(), summed) != take(b.shape(), summed))
    return {};
  Dims batch;
  for (const std::int64_t axis : kept) {
    if (!contains(to_mask(rows) | to_mask(columns), axis)) batch.push_back(axis);
  }
  const auto count = [&](const Dims& group) { return element_count(take(shape, group)); };
  if (std::max({count(rows), count(columns), count(summed), count(batch)}) > INT_MAX) return {};
  const device::Gemm job{dtype,
                         static_cast<int>(count(columns)),
                         static_cast<int>(count(rows)),
                         static_cast<int>(count(summed)),
                         1,
                         {}};
  device::Backend& backend = device_state_of(a).backend();
  if (!backend.prepare_gemm(job)) return {};

  const auto stacked = [&](const Dims& first, const Dims& second) {
    return joined({take(shape, batch), {count(first), count(second)}});
  };
  const Array product =
      make_array(device_state_of(a), Layout::c_order(stacked(rows, columns)), dtype);
  multiply(backend, job,
           {broadcast_to(as_matrices(a, batch, rows, summed, dtype), stacked(rows, summed)),
            broadcast_to(as_matrices(b, batch, summed, columns, dtype), stacked(summed, columns)),
            product});

  const Dims order = joined({batch, rows, columns});
  const LayoutRef packed = Layout::c_order(take(shape, order));
  Dims strides = Dims::filled(shape.size(), 0);
  for (int i = 0; i < order.size(); ++i) strides[order[i]] = packed->strides()[i];
  Dims others;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!contains(to_mask(axes), axis)) others.push_back(axis);
  }
  return view(product, take(shape, others), take(strides, others));
}

}  // namespace striate::ops
