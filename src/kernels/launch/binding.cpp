#include "kernels/launch/binding.h"

#include <bit>

#include "core/error.h"
#include "core/overlap.h"

namespace striate::trace {
namespace {

constexpr int kMostItems = 1024;
constexpr int kGpuGroup = 256;
/// A CPU's group is one thread's unit of work: large, unless that would leave too few.
constexpr int kSmallCpuGroup = 64;
constexpr std::int64_t kManyItems = 1 << 17;

int largest_group(const runtime::DeviceState& device) {
  return device.backend().is_host()
             ? kMostItems
             : std::min(kMostItems, device.backend().target().max_group_size);
}

bool may_alias(const Array& a, const Array& b) {
  return a.storage() == b.storage() || (a.storage()->exposed && b.storage()->exposed);
}

/// Notes how two arrays that may alias really lie.
void compare_places(Signature& signature, std::span<const Argument> arguments, std::size_t earlier,
                    std::size_t later) {
  const auto& a = std::get<Array>(arguments[earlier]);
  const auto& b = std::get<Array>(arguments[later]);
  if (a.size() == 0 || b.size() == 0) return;
  const auto region = [apart = a.storage() != b.storage()](const Array& x) {
    const auto start = apart ? reinterpret_cast<std::int64_t>(x.storage()->memory) : 0;
    return Region{x.layout().get(), start + x.offset(), itemsize(x.dtype())};
  };
  const bool same = a.storage() == b.storage() && a.offset() == b.offset() &&
                    a.dtype() == b.dtype() && a.layout()->digest() == b.layout()->digest() &&
                    a.writeable() == b.writeable();
  ArgumentType& type = signature.arguments[later];
  if (same) {
    if (type.same_as < 0) type.same_as = static_cast<std::int16_t>(earlier);
  } else if (!disjoint(region(a), region(b))) {
    type.overlaps = signature.arguments[earlier].overlaps = true;
  }
}

void bind_array(Binding& binding, const Array& array) {
  const Layout& layout = *array.layout();
  const bool unit =
      layout.ndim() > 0 && (layout.strides().back() == 1 || layout.shape().back() <= 1);
  binding.signature.arguments.push_back(
      {ArgumentType::Kind::Array, array.dtype(), static_cast<std::int8_t>(layout.ndim()), unit});
  binding.signature.narrow &= layout.high() - layout.low() < kNarrow / 2;
  for (const std::int64_t extent : layout.shape()) {
    binding.signature.narrow &= extent < kNarrow;
    binding.words.push_back(extent);
  }
  for (const std::int64_t stride : layout.strides()) binding.words.push_back(stride);
}

void bind_number(Binding& binding, const runtime::DeviceState& device, const Scalar& number) {
  DType dtype = number.dtype();
  bool weak = number.weak();
  if (weak && dtype == DType::Int64 && !number.fits(dtype)) {
    dtype = DType::UInt64;
    weak = false;
  }
  if (weak && is_inexact(dtype) && !device.has_float64())
    dtype = is_complex(dtype) ? DType::Complex64 : DType::Float32;
  require_dtype(device, dtype);
  binding.signature.arguments.push_back(
      {weak ? ArgumentType::Kind::WeakNumber : ArgumentType::Kind::Number, dtype});
  const Constant bits = to_constant(number, dtype);
  binding.words.push_back(bits.re);
  if (is_complex(dtype)) binding.words.push_back(bits.im);
}

}  // namespace

runtime::DeviceState& device_state_for(const std::string& kernel,
                                       std::span<const Argument> arguments) {
  runtime::DeviceState* device = nullptr;
  for (const Argument& argument : arguments) {
    const auto* array = std::get_if<Array>(&argument);
    if (array == nullptr) continue;
    runtime::DeviceState* own = array->storage()->device;
    if (device != nullptr && device != own) {
      fail<ValueError>("kernel '{}': its arguments are on {} and {}; move one with to_device",
                       kernel, device->filter(), own->filter());
    }
    device = own;
  }
  return device != nullptr ? *device : default_device().state();
}

Shape choose_group(const std::string& kernel, const runtime::DeviceState& device,
                   const Shape& range, const std::optional<Shape>& given, bool must_divide) {
  if (given) {
    if (given->size() != range.size() ||
        std::any_of(given->begin(), given->end(), [](std::int64_t x) { return x < 1; })) {
      fail<ValueError>(
          "kernel '{}': the group {} must have a positive extent for each axis of the range {}",
          kernel, to_string(*given), to_string(range));
    }
    if (element_count(*given) > largest_group(device)) {
      fail<ValueError>("kernel '{}': the group {} is too large: {} takes at most {} items", kernel,
                       to_string(*given), device.filter(), largest_group(device));
    }
    return *given;
  }
  std::int64_t items_left = !device.backend().is_host() ? std::min(kGpuGroup, largest_group(device))
                            : element_count(range) < kManyItems ? kSmallCpuGroup
                                                                : kMostItems;
  Shape group = range;
  for (int axis = range.size() - 1; axis >= 0; --axis) {
    // The first axis takes all the remaining items, so that a change in its length needs no new
    // kernel.
    const std::int64_t extent = std::max<std::int64_t>(range[axis], 1);
    group[axis] = axis == 0
                      ? items_left
                      : std::min<std::int64_t>(items_left, std::bit_ceil<std::uint64_t>(extent));
    while (must_divide && extent % group[axis] != 0) --group[axis];
    items_left /= group[axis];
  }
  return group;
}

Binding bind(const runtime::DeviceState& device, const Shape& range, Shape group,
             std::span<const Argument> arguments) {
  Binding binding;
  binding.words.reserve(1 + kWordsPerAxis * range.size() + 4 * arguments.size());
  binding.signature.arguments.reserve(arguments.size());
  binding.words.push_back(0);
  for (int axis = 0; axis < range.size(); ++axis) {
    const std::int64_t count = ceil_div(range[axis], group[axis]);
    binding.groups *= count;
    binding.signature.divisible &= range[axis] % group[axis] == 0;
    binding.signature.narrow &= range[axis] < kNarrow && binding.groups < kNarrow;
    // Granlund and Montgomery's multiplier, which is exact for dividends below 2^30.
    const std::uint64_t divisor = std::clamp<std::int64_t>(count, 1, kNarrow);
    const std::uint64_t shift = 30 + std::bit_width(divisor - 1);
    binding.words.insert(binding.words.end(), {static_cast<std::uint64_t>(range[axis]),
                                               static_cast<std::uint64_t>(count),
                                               (std::uint64_t{1} << shift) / divisor + 1, shift});
  }
  binding.signature.group = std::move(group);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto* array = std::get_if<Array>(&arguments[i]);
    if (array == nullptr) {
      bind_number(binding, device, std::get<Scalar>(arguments[i]));
      continue;
    }
    bind_array(binding, *array);
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      const auto* other = std::get_if<Array>(&arguments[earlier]);
      if (other == nullptr || !may_alias(*array, *other)) continue;
      binding.signature.aliased = true;
      compare_places(binding.signature, arguments, earlier, i);
    }
  }
  return binding;
}

}  // namespace striate::trace
