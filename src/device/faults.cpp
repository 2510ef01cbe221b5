#include "device/faults.h"

#include <algorithm>

#include "striate/error.h"

namespace striate::device {
namespace {

/// The calls that are numbered from 0 to just below `failures` fail.
std::atomic<std::int64_t> next_number;
std::atomic<std::int64_t> failures;

}  // namespace

std::int64_t inject_faults(FaultPoint point, std::int64_t spared, std::int64_t count) {
  failing_point = FaultPoint::None;
  const std::int64_t failed =
      std::clamp<std::int64_t>(next_number.exchange(-spared), 0, failures.exchange(count));
  failing_point = point;
  return failed;
}

bool next_point_fails() {
  const std::int64_t number = next_number++;
  return 0 <= number && number < failures;
}

void throw_injected_fault() { throw DeviceError("a test has injected this fault"); }

}  // namespace striate::device
