#pragma once

#include <atomic>
#include <cstdint>

/// Fault injection: lets tests make allocations, compiles and launches fail. When unused, it costs
/// each of them one load.
namespace striate::device {

enum class FaultPoint : std::uint8_t { None, Allocation, Compile, Launch };

inline std::atomic<FaultPoint> failing_point = FaultPoint::None;

/// Lets `spared` calls at this point pass, and then fails `count` of them. Returns how many have
/// failed since the previous injection.
std::int64_t inject_faults(FaultPoint point, std::int64_t spared, std::int64_t count);

/// Counts a call at the failing point, and returns whether it must fail.
bool next_point_fails();

inline bool fails(FaultPoint point) {
  return failing_point.load(std::memory_order_relaxed) == point && next_point_fails();
}

[[noreturn]] void throw_injected_fault();

/// For a point that fails as a driver does, by DeviceError.
inline void may_fail(FaultPoint point) {
  if (fails(point)) throw_injected_fault();
}

}  // namespace striate::device
