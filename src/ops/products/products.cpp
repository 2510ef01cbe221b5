#include "striate/products.h"

#include "core/error.h"
#include "ops/products/gemm.h"
#include "ops/recording/record.h"
#include "striate/reduction.h"
#include "striate/views.h"

namespace striate {
namespace {

/// Sums the products of two arrays of one shape over some axes, which `total` has with extent 1.
void record_products(const Array& left, const Array& right, AxisMask axes, const Array& total) {
  const DType type = total.dtype();
  const std::array sources{runtime::Source{fusion::Input::Kind::View, type, &left},
                           runtime::Source{fusion::Input::Kind::View, type, &right}};
  current_queue_state(ops::device_state_of(total))
      .record({.kind = fusion::Node::Kind::Reduce,
               .op = Op::Multiply,
               .reduction = type == DType::Bool ? fusion::Reduction::Max : fusion::Reduction::Sum,
               .result = type,
               .axes = static_cast<std::uint32_t>(axes)},
              sources, total);
}

/// A fast path. Loops take many short dot products, where making the general case's views would
/// take most of the time.
Array dot_of_vectors(const Array& a, const Array& b) {
  ops::require_same_device("matmul", a, b);
  // A sum starts from +0.
  if (a.size() == 1) return a(0) * b(0) + false;
  const Array total = make_array(ops::device_state_of(a), Layout::c_order({1}), a.dtype());
  a.size() == 0 ? ops::record_copy(false, total) : record_products(a, b, axis_bit(0), total);
  return {total.storage(), Layout::of_scalar(), total.dtype()};
}

Array contract(std::string_view operation, const Array& a, const Array& b, const Dims& given_axes,
               const ProductOptions& options) {
  ops::require_same_device(operation, a, b);
  const DType dtype = options.dtype.value_or(promote(a.dtype(), b.dtype()));
  for (const DType given : {a.dtype(), b.dtype()})
    ops::require_cast(operation, given, dtype, options.casting);
  if (options.out) ops::require_cast(operation, dtype, options.out->dtype(), options.casting);
  const std::optional<Shape> shape = broadcast(a.shape(), b.shape());
  if (!shape) {
    fail<ValueError>("{}: the other axes could not be broadcast together: {} and {}", operation,
                     to_string(a.shape()), to_string(b.shape()));
  }
  const Dims axes = normalize_axes(operation, given_axes, shape->size());
  const auto aligned = [&](const Array& x) {
    return expand_dims(asarray(x, {.dtype = dtype}), iota(shape->size() - x.ndim()));
  };
  const std::array operands{aligned(a), aligned(b)};
  const Array left = broadcast_to(operands[0], *shape);
  const Array right = broadcast_to(operands[1], *shape);
  Shape kept = *shape;
  for (const std::int64_t axis : axes) kept[axis] = 1;

  const DType type = dtype == DType::Float16 ? DType::Float32 : dtype;
  if (is_inexact(type) && left.size() > 0) {
    if (const std::optional<Array> product = ops::library_product(operands, axes, type))
      return asarray(*product, {.dtype = dtype, .order = Order::C});
  }
  const Array total = make_array(ops::device_state_of(a), Layout::c_order(kept), type);
  if (left.size() == 0 || left.size() == total.size()) {
    total.assign(sum(left * right, {.axis = axes, .keepdims = true, .dtype = type}));
  } else {
    record_products(left, right, to_mask(axes), total);
  }
  return squeeze(asarray(total, {.dtype = dtype}), axes);
}

void require_aligned(std::string_view operation, const Array& a, const Array& b,
                     std::int64_t a_axis, std::int64_t b_axis) {
  if (a.shape()[a_axis] == b.shape()[b_axis]) return;
  fail<ValueError>("{}: shapes {} and {} do not align: {} != {}", operation, to_string(a.shape()),
                   to_string(b.shape()), a.shape()[a_axis], b.shape()[b_axis]);
}

void require_axes(std::string_view operation, const Array& a, const Array& b) {
  if (a.ndim() == 0 || b.ndim() == 0)
    fail<ValueError>("{}: an operand has no axes; use * for a number", operation);
}

}  // namespace

Array sum_of_products(const Array& a, const Array& b, const Dims& axes,
                      const ProductOptions& options) {
  constexpr std::string_view name = "sum_of_products";
  return ordered(options, [&] {
    return ops::deliver(name, contract(name, a, b, axes, options), options.out);
  });
}

Array matmul(const Array& a, const Array& b, const ProductOptions& options) {
  return ordered(options, [&] {
    require_axes("matmul", a, b);
    require_aligned("matmul", a, b, a.ndim() - 1, std::max(b.ndim() - 2, 0));
    if (a.ndim() == 1 && b.ndim() == 1 && a.dtype() == b.dtype() && a.dtype() != DType::Float16 &&
        !options.out && !options.dtype)
      return dot_of_vectors(a, b);
    const Array left = b.ndim() == 1 ? a : a(ellipsis, newaxis);
    const Array right = b.ndim() == 1 || a.ndim() == 1 ? b : expand_dims(b, {-3});
    return ops::deliver(
        "matmul", contract("matmul", left, right, {b.ndim() == 1 ? -1 : -2}, options), options.out);
  });
}

Array dot(const Array& a, const Array& b, const ProductOptions& options) {
  return ordered(options, [&] {
    if (a.ndim() == 0 || b.ndim() == 0)
      return multiply(a, b,
                      {.out = options.out, .dtype = options.dtype, .casting = options.casting});
    const ProductOptions plain = {.dtype = options.dtype, .casting = options.casting};
    if (options.out) {
      ops::require_cast("dot", options.dtype.value_or(promote(a.dtype(), b.dtype())),
                        options.out->dtype(), options.casting);
    }
    // `matmul` has a fast path for two vectors.
    const bool vectors = a.ndim() == 1 && a.shape() == b.shape();
    return ops::deliver(
        "dot",
        vectors ? matmul(a, b, plain) : tensordot(a, b, {-1}, {std::max(b.ndim() - 2, 0)}, plain),
        options.out);
  });
}

Array vecdot(const Array& a, const Array& b, std::int64_t axis, const ProductOptions& options) {
  return ordered(options, [&] {
    require_axes("vecdot", a, b);
    const int a_axis = normalize_axis("vecdot", axis, a.ndim());
    const int b_axis = normalize_axis("vecdot", axis, b.ndim());
    require_aligned("vecdot", a, b, a_axis, b_axis);
    const Array left = moveaxis(is_complex(a.dtype()) ? conj(a) : a, {a_axis}, {-1});
    return ops::deliver("vecdot",
                        contract("vecdot", left, moveaxis(b, {b_axis}, {-1}), {-1}, options),
                        options.out);
  });
}

Array tensordot(const Array& a, const Array& b, const Dims& given_a, const Dims& given_b,
                const ProductOptions& options) {
  return ordered(options, [&] {
    const Dims a_axes = normalize_axes("tensordot", given_a, a.ndim());
    const Dims b_axes = normalize_axes("tensordot", given_b, b.ndim());
    const int count = a_axes.size();
    if (b_axes.size() != count)
      fail<ValueError>("tensordot: the axes {} and {} do not pair up", to_string(given_a),
                       to_string(given_b));
    Dims summed;
    for (int i = 0; i < count; ++i) {
      require_aligned("tensordot", a, b, a_axes[i], b_axes[i]);
      summed.push_back(a.ndim() - count + i);
    }
    Dims added;
    while (added.size() < b.ndim() - count) added.push_back(a.ndim() + added.size());
    const Array left = expand_dims(moveaxis(a, a_axes, summed), added);
    return ops::deliver(
        "tensordot", contract("tensordot", left, moveaxis(b, b_axes, iota(count)), summed, options),
        options.out);
  });
}

Array kron(const Array& a, const Array& b, const QueueOptions& options) {
  return ordered(options, [&] {
    Shape outer;
    Shape inner;
    Shape merged;
    for (int back = std::max(a.ndim(), b.ndim()); back > 0; --back) {
      const auto extent = [&](const Array& x) {
        return back > x.ndim() ? 1 : x.shape()[x.ndim() - back];
      };
      for (const std::int64_t length : Shape{extent(a), 1}) outer.push_back(length);
      for (const std::int64_t length : Shape{1, extent(b)}) inner.push_back(length);
      merged.push_back(element_count({extent(a), extent(b)}));
    }
    return reshape(reshape(a, outer) * reshape(b, inner), merged);
  });
}

}  // namespace striate
