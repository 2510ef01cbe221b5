#include "striate/views.h"

#include "core/error.h"
#include "ops/recording/record.h"

namespace striate {
namespace {

/// The given axes, in that order.
Array select_axes(const Array& array, const Dims& axes) {
  return ops::view(array, take(array.shape(), axes), take(array.layout()->strides(), axes));
}

Array read_only(const Array& array, LayoutRef layout) {
  return {array.storage(), std::move(layout), array.dtype(), array.offset(), false};
}

Shape infer_shape(const Array& array, const Shape& given) {
  Shape shape = given;
  if (std::count(shape.begin(), shape.end(), -1) > 1) {
    fail<ValueError>("reshape: can only specify one unknown dimension, not {}", to_string(given));
  }
  std::int64_t* unknown = std::find(shape.begin(), shape.end(), -1);
  if (unknown != shape.end()) *unknown = 1;
  const std::int64_t known = element_count(shape);
  if (unknown != shape.end() && known > 0) *unknown = array.size() / known;
  if (element_count(shape) != array.size() || (unknown != shape.end() && known == 0)) {
    fail<ValueError>("cannot reshape array of size {} into shape {}", array.size(),
                     to_string(given));
  }
  return shape;
}

Array complex_part(const Array& array, int which) {
  const DType dtype = real_type(array.dtype());
  Dims strides = array.layout()->strides();
  for (std::int64_t& stride : strides) stride *= 2;
  return {array.storage(), Layout::make(array.shape(), strides), dtype,
          array.offset() + std::int64_t{which} * itemsize(dtype), array.writeable()};
}

}  // namespace

Array reshape(const Array& array, const Shape& shape, const ReshapeOptions& options) {
  return ordered(options, [&]() -> Array {
    if (options.order == Order::K) fail<ValueError>("reshape: order 'K' is not permitted");
    const Shape extents = infer_shape(array, shape);
    if (ops::plain_order(array, options.order) == Order::F) {
      return transpose(reshape(transpose(array), reversed(extents), {.copy = options.copy}));
    }
    if (options.copy != true) {
      if (extents == array.shape()) return array;
      if (std::optional<Dims> strides = reshaped_strides(*array.layout(), extents)) {
        return ops::view(array, extents, *strides);
      }
    }
    if (options.copy == false) {
      fail<ValueError>("reshape: unable to avoid a copy from shape {} with strides {} to shape {}",
                       to_string(array.shape()), to_string(array.strides()), to_string(shape));
    }
    return reshape(copy(array, Order::C), extents);
  });
}

Array ravel(const Array& array, Order order, const QueueOptions& options) {
  return ordered(options, [&]() -> Array {
    const Layout* layout = array.layout().get();
    const Array ordered = order == Order::K
                              ? select_axes(array, iteration_order(std::span(&layout, 1)))
                          : ops::plain_order(array, order) == Order::F ? transpose(array)
                                                                       : array;
    return reshape(asarray(ordered, {.order = Order::C}), {-1});
  });
}

Array permute_dims(const Array& array, const Dims& axes, const QueueOptions& options) {
  return ordered(options, [&]() -> Array {
    if (axes.size() != array.ndim()) {
      fail<ValueError>("permute_dims: axes {} do not match an array of dimension {}",
                       to_string(axes), array.ndim());
    }
    return select_axes(array, normalize_axes("permute_dims", axes, array.ndim()));
  });
}

Array transpose(const Array& array, const QueueOptions& options) {
  return ordered(options,
                 [&]() -> Array { return select_axes(array, reversed(iota(array.ndim()))); });
}

Array matrix_transpose(const Array& array, const QueueOptions& options) {
  return ordered(options, [&]() -> Array {
    if (array.ndim() < 2) {
      fail<ValueError>("matrix_transpose: needs at least 2 axes, but the shape is {}",
                       to_string(array.shape()));
    }
    return swapaxes(array, -1, -2);
  });
}

Array swapaxes(const Array& array, std::int64_t first, std::int64_t second,
               const QueueOptions& options) {
  return ordered(options, [&]() -> Array {
    Dims axes = iota(array.ndim());
    std::swap(axes[normalize_axis("swapaxes", first, array.ndim())],
              axes[normalize_axis("swapaxes", second, array.ndim())]);
    return select_axes(array, axes);
  });
}

Array moveaxis(const Array& array, const Dims& source, const Dims& destination,
               const QueueOptions& options) {
  return ordered(options, [&]() -> Array {
    const Dims from = normalize_axes("moveaxis", source, array.ndim());
    const Dims to = normalize_axes("moveaxis", destination, array.ndim());
    if (from.size() != to.size()) {
      fail<ValueError>("moveaxis: source {} and destination {} differ in length", to_string(source),
                       to_string(destination));
    }
    Dims axes = Dims::filled(array.ndim(), -1);
    for (int i = 0; i < from.size(); ++i) axes[to[i]] = from[i];
    int next = 0;
    for (std::int64_t& axis : axes) {
      while (axis < 0 && contains(to_mask(from), next)) ++next;
      if (axis < 0) axis = next++;
    }
    return select_axes(array, axes);
  });
}

Array expand_dims(const Array& array, const Dims& axes, const QueueOptions& options) {
  return ordered(options, [&]() -> Array {
    Shape shape = Dims::filled(array.ndim() + axes.size(), 1);
    element_count(shape);
    const AxisMask added = to_mask(normalize_axes("expand_dims", axes, shape.size()));
    int next = 0;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (!contains(added, axis)) shape[axis] = array.shape()[next++];
    }
    return reshape(array, shape);
  });
}

Array squeeze(const Array& array, const std::optional<Dims>& axes, const QueueOptions& options) {
  return ordered(options, [&]() -> Array {
    const AxisMask named = axes ? to_mask(normalize_axes("squeeze", *axes, array.ndim())) : 0;
    Dims kept;
    for (int axis = 0; axis < array.ndim(); ++axis) {
      const bool single = array.shape()[axis] == 1;
      if (contains(named, axis) && !single) {
        fail<ValueError>("squeeze: axis {} of shape {} does not have length 1", axis,
                         to_string(array.shape()));
      }
      if (axes ? !contains(named, axis) : !single) kept.push_back(axis);
    }
    return select_axes(array, kept);
  });
}

Array flip(const Array& array, const std::optional<Dims>& axes, const QueueOptions& options) {
  return ordered(options, [&]() -> Array {
    std::vector<Index> indices(array.ndim(), slice({}, {}));
    for (const std::int64_t axis :
         axes ? normalize_axes("flip", *axes, array.ndim()) : iota(array.ndim())) {
      indices[axis].step = -1;
    }
    return array.index(indices);
  });
}

Array broadcast_to(const Array& array, const Shape& shape, const QueueOptions& options) {
  return ordered(options, [&]() -> Array {
    element_count(shape);
    if (broadcast(array.shape(), shape) != shape) {
      fail<ValueError>("broadcast_to: cannot broadcast shape {} to {}", to_string(array.shape()),
                       to_string(shape));
    }
    return read_only(array, broadcast(array.layout(), shape));
  });
}

Shape broadcast_shapes(std::span<const Shape> shapes) {
  Shape result;
  for (const Shape& shape : shapes) {
    element_count(shape);
    std::optional<Shape> joint = broadcast(result, shape);
    if (!joint)
      fail<ValueError>("shapes {} and {} cannot be broadcast together", to_string(result),
                       to_string(shape));
    result = std::move(*joint);
  }
  return result;
}

Array real(const Array& array, const QueueOptions& options) {
  return ordered(options, [&]() -> Array {
    return is_complex(array.dtype()) ? complex_part(array, 0) : array;
  });
}

Array imag(const Array& array, const QueueOptions& options) {
  return ordered(options, [&]() -> Array {
    if (is_complex(array.dtype())) return complex_part(array, 1);
    const Array zero = zeros_like(array, {.order = Order::A});
    return read_only(zero, zero.layout());
  });
}

}  // namespace striate
