#pragma once

#include "kernels/tracer/signature.h"
#include "runtime/devices/device_state.h"

/// From a launch's range and arguments to its signature and words.
namespace striate::trace {

/// The device of the array arguments, or if there are none the current queue's device. Throws
/// ValueError if the arrays are on several devices.
runtime::DeviceState& device_state_for(const std::string& kernel,
                                       std::span<const Argument> arguments);

/// Checks the user's group shape, or picks one. With `must_divide`, a picked one divides the range.
Shape choose_group(const std::string& kernel, const runtime::DeviceState& device,
                   const Shape& range, const std::optional<Shape>& given, bool must_divide);

struct Binding {
  Signature signature;
  std::vector<std::uint64_t> words;
  std::int64_t groups = 1;
};
Binding bind(const runtime::DeviceState& device, const Shape& range, Shape group,
             std::span<const Argument> arguments);

}  // namespace striate::trace
