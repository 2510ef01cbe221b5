#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

/// Timing of each kernel and transfer on its device.
namespace striate {

namespace runtime {
class Profiler;
}

/// One run of a kernel, a library's routine or a transfer.
struct Activity {
  std::string name;
  /// Why a fused kernel is not part of the one before it, if there was one.
  std::string reason = {};
  /// What the profile's `locate` returned when the work was requested, or 0 if there is no
  /// `locate`.
  int origin = 0;
  /// The bytes that the activity reads and writes, each counted once.
  std::int64_t bytes = 0;
  bool transfer = false;
  /// Whether this is the first run of a kernel that was generated during the profile.
  bool compiled = false;
  std::string device = {};
  /// The queue's number, counted from 0 within the profile.
  int queue = 0;
  /// On the device's clock, in seconds. `start` counts from the start of the profile.
  double start = 0;
  double seconds = 0;
};

/// Times the work of all threads and devices. Starting and stopping a profile both wait for all
/// work.
class Profile {
 public:
  /// Starts the profile. `locate` gives a number above 0 for the caller's place in the program. Any
  /// thread may call it. Throws ValueError if another profile is running.
  explicit Profile(std::function<int()> locate = {});
  ~Profile();
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;

  /// Ends the profile and returns its activities. The profile ends even if this throws the failure
  /// of some work. A later call gives the same list.
  std::vector<Activity> stop();

 private:
  std::shared_ptr<runtime::Profiler> profiler_;
};

}  // namespace striate
