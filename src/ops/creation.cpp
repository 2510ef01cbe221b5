#include "striate/creation.h"

#include <bit>
#include <cmath>
#include <functional>

#include "core/error.h"
#include "ops/copier.h"
#include "ops/record.h"
#include "ops/room.h"
#include "striate/elementwise.h"
#include "striate/reduction.h"
#include "striate/views.h"

namespace striate {
namespace {

runtime::Engine& engine_for(const std::optional<Device>& device) {
  return (device ? *device : default_device()).engine();
}

Array create(runtime::Engine& engine, LayoutRef layout, DType dtype, MemoryKind kind) {
  if (kind == MemoryKind::Device) ops::require_room(Device(engine), layout->shape(), dtype);
  return make_array(engine, std::move(layout), dtype, kind);
}

Array converted(const Array& array, DType dtype, Order order, MemoryKind kind) {
  Array result = make_array(ops::engine_of(array), ops::layout_like(array, order), dtype, kind);
  ops::record_copy(array, result);
  return result;
}

Array filled(Array array, const Operand& value) {
  if (value.array() != nullptr) {
    array.assign(value.array()->to_device(array.device()));
  } else if (is_inexact(value.dtype()) && !is_inexact(array.dtype())) {
    // NumPy casts a fill value, where an assignment would refuse NaN or a number out of range.
    array.assign(value.scalar().with_dtype(value.dtype()));
  } else {
    array.assign(value);
  }
  return array;
}

bool has_order(const Array& array, Order order) {
  const Flags flags = array.flags();
  return order == Order::C ? flags.c_contiguous : order != Order::F || flags.f_contiguous;
}

__extension__ using Wide = __int128;

Wide exact_value(const Scalar& integer) {
  if (integer.real() < 0) return static_cast<std::int64_t>(to_constant(integer, DType::Int64).re);
  return to_constant(integer, DType::UInt64).re;
}

Scalar to_scalar(Wide value) {
  return value < 0 ? Scalar(static_cast<std::int64_t>(value))
                   : Scalar(static_cast<std::uint64_t>(value));
}

double rounded(const Scalar& value, DType dtype) {
  const std::uint64_t bits = to_constant(value, dtype).re;
  return dtype == DType::Float64 ? std::bit_cast<double>(bits)
                                 : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

/// Real arithmetic as NumPy's scalars do it: in float16 or float32, if they promote to that.
template <class Function>
Scalar combine(const Scalar& a, Function function, const Scalar& b) {
  const DType dtype = result_type(std::array<Operand, 2>{a, b});
  const DType work = is_float(dtype) ? dtype : DType::Float64;
  const Scalar result = rounded(function(rounded(a, work), rounded(b, work)), work);
  return a.weak() && b.weak() ? result : result.with_dtype(work);
}

/// A range's length, and its second element before that is cast.
std::pair<double, Scalar> measure(const Scalar& start, const Scalar& stop, const Scalar& step) {
  if (is_complex(promote(promote(start.dtype(), stop.dtype()), step.dtype()))) {
    fail<TypeError>("arange: the bounds and the step must be real; use linspace");
  }
  if (step.real() == 0) fail<ZeroDivisionError>("arange: the step is zero");
  const auto exact = [](const Scalar& x) {
    return !is_inexact(x.dtype()) && (x.fits(DType::Int64) || x.fits(DType::UInt64));
  };
  if (exact(start) && exact(stop) && exact(step)) {
    const Wide stride = exact_value(step);
    const Wide count =
        (exact_value(stop) - exact_value(start) + stride - (stride > 0 ? 1 : -1)) / stride;
    return {static_cast<double>(count), to_scalar(exact_value(start) + stride)};
  }
  const Scalar distance = combine(stop, std::minus(), start);
  const double count = combine(distance, std::divides(), step).real();
  if (!std::isfinite(count)) {
    fail<ValueError>("arange: cannot compute the length from {} to {} by {}", start.real(),
                     stop.real(), step.real());
  }
  // A quotient that underflows still stands for one element.
  return {count == 0 && distance.real() != 0 && !std::signbit(count) ? 1 : std::ceil(count),
          combine(start, std::plus(), step)};
}

}  // namespace

Array from_host(const void* data, DType dtype, const Shape& shape, const CreateOptions& options) {
  return ordered(options, [&]() -> Array {
    const Array array =
        empty(shape, {.dtype = dtype, .device = options.device, .memory = options.memory});
    ops::upload(array, {const_cast<void*>(data), itemsize(dtype), shape, array.strides()});
    return asarray(array, {.dtype = options.dtype, .order = options.order});
  });
}

Array asarray(const Array& array, const CreateOptions& options) {
  return ordered(options, [&]() -> Array {
    Array moved = options.device ? array.to_device(*options.device) : array;
    const DType dtype = options.dtype.value_or(array.dtype());
    const MemoryKind kind = options.memory.value_or(moved.memory_kind());
    if (dtype == array.dtype() && has_order(moved, options.order) && kind == moved.memory_kind())
      return moved;
    return converted(moved, dtype, options.order, kind);
  });
}

Array astype(const Array& array, DType dtype, Order order, const QueueOptions& options) {
  return ordered(options, [&] { return converted(array, dtype, order, array.memory_kind()); });
}

Array copy(const Array& array, Order order, const QueueOptions& options) {
  return astype(array, array.dtype(), order, options);
}

Array empty(const Shape& shape, const CreateOptions& options) {
  return ordered(options, [&]() -> Array {
    return create(engine_for(options.device),
                  options.order == Order::F ? Layout::f_order(shape) : Layout::c_order(shape),
                  options.dtype.value_or(DType::Float64),
                  options.memory.value_or(MemoryKind::Device));
  });
}
Array zeros(const Shape& shape, const CreateOptions& options) { return full(shape, 0.0, options); }
Array ones(const Shape& shape, const CreateOptions& options) {
  return filled(empty(shape, options), 1);
}

Array full(const Shape& shape, const Operand& value, const CreateOptions& options) {
  return ordered(options, [&]() -> Array {
    CreateOptions settled = options;
    if (!settled.device && value.array() != nullptr) settled.device = value.array()->device();
    if (!settled.dtype) settled.dtype = ops::own_dtype(value);
    return filled(empty(shape, {settled.dtype, settled.device, settled.order, settled.memory}),
                  value);
  });
}

Array empty_like(const Array& like, const CreateOptions& options) {
  return ordered(options, [&]() -> Array {
    return create(options.device.value_or(like.device()).engine(),
                  ops::layout_like(like, options.order), options.dtype.value_or(like.dtype()),
                  options.memory.value_or(options.device.value_or(like.device()) == like.device()
                                              ? like.memory_kind()
                                              : MemoryKind::Device));
  });
}
Array zeros_like(const Array& like, const CreateOptions& options) {
  return full_like(like, 0, options);
}
Array ones_like(const Array& like, const CreateOptions& options) {
  return full_like(like, 1, options);
}
Array full_like(const Array& like, const Operand& value, const CreateOptions& options) {
  return ordered(options, [&]() -> Array {
    return filled(empty_like(like, {options.dtype, options.device, options.order, options.memory}),
                  value);
  });
}

Array arange(const Scalar& stop, const CreateOptions& options) {
  return arange(0, stop, 1, options);
}

Array arange(const Scalar& start, const Scalar& stop, const Scalar& step,
             const CreateOptions& options) {
  return ordered(options, [&]() -> Array {
    const auto [length, second] = measure(start, stop, step);
    if (length >= 0x1p63)
      fail<ValueError>("arange: maximum allowed size exceeded: {} elements", length);
    const std::int64_t count = length > 0 ? static_cast<std::int64_t>(length) : 0;
    const DType dtype =
        options.dtype.value_or(promote(promote(DType::Int64, ops::own_dtype(start)),
                                       promote(ops::own_dtype(stop), ops::own_dtype(step))));
    if (dtype == DType::Bool && count > 2)
      fail<TypeError>("arange: bool has 2 values, not {}", count);
    runtime::Engine& engine = engine_for(options.device);
    ops::require_room(Device(engine), {count}, dtype);
    if (count <= 1)
      return full({count}, count == 1 ? start : 0,
                  {.dtype = dtype, .device = options.device, .memory = options.memory});

    // NumPy casts the first two elements, and steps by their difference.
    const Array index = ops::positions(engine, count);
    if (!is_inexact(dtype)) {
      const std::uint64_t first = to_constant(start, dtype).re;
      const std::uint64_t delta = to_constant(second, dtype).re - first;
      return asarray(index * static_cast<std::int64_t>(delta) + static_cast<std::int64_t>(first),
                     {.dtype = dtype, .memory = options.memory});
    }
    const DType work = promote(real_type(dtype), DType::Float32);
    const double first = rounded(start, real_type(dtype));
    const double next = rounded(second, real_type(dtype));
    const double delta = rounded(next - first, work);
    Array result =
        asarray(astype(index, work) * delta + first, {.dtype = dtype, .memory = options.memory});
    if (std::signbit(first) && first == 0) result(0) = first;
    if (rounded(first + delta, work) != next) result(1) = next;
    return result;
  });
}

Array linspace(const Operand& start, const Operand& stop, std::int64_t count,
               const LinspaceOptions& options) {
  return ordered(options, [&]() -> Array {
    if (count < 0)
      fail<ValueError>("linspace: the number of samples, {}, must be non-negative", count);
    std::optional<Device> device = options.device;
    for (const Operand* end : {&start, &stop}) {
      if (!device && end->array() != nullptr) device = end->array()->device();
    }
    const DType work = result_type(std::array<Operand, 3>{start, stop, 0.0});
    const auto as_array = [&](const Operand& end) {
      return end.array() != nullptr ? asarray(*end.array(), {work, device})
                                    : full({}, end, {work, device});
    };
    const Array first = as_array(start);
    const Array last = as_array(stop);
    const Array distance = last - first;
    ops::require_room(Device(engine_for(device)), {count}, options.dtype.value_or(work));

    Shape shape = Dims::filled(distance.ndim() + 1, 1);
    shape[0] = count;
    const Array index = reshape(ops::positions(engine_for(device), count), shape);
    const Array number = astype(index, work);
    const std::int64_t gaps = std::max<std::int64_t>(options.endpoint ? count - 1 : count, 1);
    const Array step = distance / gaps;
    // A step that underflows would lose the whole distance. NumPy then avoids all the steps.
    Array values = where(any(step == 0), number / gaps * distance, number * step) + first;
    if (options.endpoint && count > 1) values = where(index == count - 1, last, values);
    const DType dtype = options.dtype.value_or(work);
    return asarray(is_integer(dtype) ? floor(values) : values,
                   {.dtype = dtype, .memory = options.memory});
  });
}

}  // namespace striate
