// Evenly spaced numbers.

#include <cmath>
#include "core/error.h"
#include "ops/recording/capacity.h"
#include "ops/recording/record.h"
#include "ops/recording/scalars.h"
#include "striate/creation.h"
#include "striate/elementwise.h"
#include "striate/reduction.h"
#include "striate/views.h"

namespace striate {
namespace {

using ops::combine;
using ops::exact_value;
using ops::rounded;
using ops::Wide;

Scalar to_scalar(Wide value) {
  return value < 0 ? Scalar(static_cast<std::int64_t>(value))
                   : Scalar(static_cast<std::uint64_t>(value));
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
  const Scalar distance = combine(Op::Subtract, stop, start);
  const double count = combine(Op::Divide, distance, step).real();
  if (!std::isfinite(count)) {
    fail<ValueError>("arange: cannot compute the length from {} to {} by {}", start.real(),
                     stop.real(), step.real());
  }
  // A quotient that underflows still stands for one element.
  return {count == 0 && distance.real() != 0 && !std::signbit(count) ? 1 : std::ceil(count),
          combine(Op::Add, start, step)};
}

}  // namespace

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
    runtime::DeviceState& device = ops::device_state_for(options.device);
    ops::require_capacity(Device(device), {count}, dtype);
    if (count <= 1)
      return full({count}, count == 1 ? start : 0,
                  {.dtype = dtype, .device = options.device, .memory = options.memory});

    // NumPy casts the first two elements, and steps by their difference.
    const Array index = ops::positions(device, count);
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
    ops::require_capacity(Device(ops::device_state_for(device)), {count},
                          options.dtype.value_or(work));

    Shape shape = Dims::filled(distance.ndim() + 1, 1);
    shape[0] = count;
    const Array index = reshape(ops::positions(ops::device_state_for(device), count), shape);
    const Array number = astype(index, work);
    const std::int64_t gaps = std::max<std::int64_t>(options.endpoint ? count - 1 : count, 1);
    const Array step = distance / gaps;
    // A step that underflows would lose the whole distance. If any does, NumPy divides first for
    // all.
    Array values = where(any(step == 0), number / gaps * distance, number * step) + first;
    if (options.endpoint && count > 1) values = where(index == count - 1, last, values);
    const DType dtype = options.dtype.value_or(work);
    return asarray(is_integer(dtype) ? floor(values) : values,
                   {.dtype = dtype, .memory = options.memory});
  });
}

}  // namespace striate
