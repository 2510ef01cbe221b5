#pragma once

#include <atomic>
#include <cstdint>

/// Lets tests make the steps that can fail do so. Unused, it costs each step one load.
namespace striate::device {

enum class FaultPoint : std::uint8_t { None, Allocation, Compile, Launch };

inline std::atomic<FaultPoint> failing_point = FaultPoint::None;

/// Lets `spared` steps of this kind pass, and then fails `count` of them. Returns how many have
/// failed since the call before.
std::int64_t inject_faults(FaultPoint point, std::int64_t spared, std::int64_t count);

/// Counts a step of the failing kind.
bool next_point_fails();

inline bool fails(FaultPoint point) {
  return failing_point.load(std::memory_order_relaxed) == point && next_point_fails();
}

[[noreturn]] void throw_injected_fault();

/// For a step that fails as a driver does, by DeviceError.
inline void may_fail(FaultPoint point) {
  if (fails(point)) throw_injected_fault();
}

}  // namespace striate::device
