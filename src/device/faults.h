#pragma once

#include <atomic>
#include <cstdint>

/// Lets tests make the steps that can fail do so. Unused, it costs each step one load.
namespace striate::device {

enum class Step : std::uint8_t { None, Allocation, Compile, Launch };

inline std::atomic<Step> failing_step = Step::None;

/// Lets `spared` steps of this kind pass, and then fails `count` of them. Returns how many have
/// failed since the call before.
std::int64_t inject_faults(Step step, std::int64_t spared, std::int64_t count);

/// Counts a step of the failing kind.
bool next_step_fails();

inline bool fails(Step step) {
  return failing_step.load(std::memory_order_relaxed) == step && next_step_fails();
}

[[noreturn]] void throw_injected_fault();

/// For a step that fails as a driver does, by DeviceError.
inline void may_fail(Step step) {
  if (fails(step)) throw_injected_fault();
}

}  // namespace striate::device
