#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "device/backend.h"
#include "loops/ir/program.h"
#include "loops/offload/estimate.h"

namespace striate::runtime {
class DeviceState;
}

namespace striate::loops {

struct Frame;

/// A traced region and its machine code. Each function and kernel is compiled when it is first
/// needed. Thread-safe.
class Region {
 public:
  /// The entry that works in the host's memory, and the one that offloads.
  static constexpr int kHostEntry = 0;
  static constexpr int kDeviceEntry = 1;

  /// With a device that runs groups of items, it has both entries. Throws Unsupported.
  Region(std::unique_ptr<Program> program, runtime::DeviceState* device);
  ~Region();

  /// Runs a function on this thread, and returns its status.
  int call(int function, Frame& frame, const std::int64_t* arguments);
  /// The words of a function's arguments, and whether it may be cancelled.
  struct Signature {
    int words;
    bool cancellable;
  };
  Signature signature(int function);
  std::vector<LoopReport> reports() const;

  // The rest is for a region with a device.
  runtime::DeviceState* device() const { return device_; }
  /// Whether it may store into the input with this root.
  bool writes(int root) const { return written_.contains(root); }
  bool checks_races() const { return program_->checks_races; }
  Estimate estimate(std::span<const std::int64_t> arguments);

  struct Kernel {
    const DeviceKernel* source;
    std::shared_ptr<device::Executable> executable;
    /// For each buffer that has an anchor.
    std::vector<bool> written;
    int argument_words;
  };
  /// Compiles those that are missing, side by side.
  void load(const std::set<int>& kernels);
  const Kernel& kernel(int number);

 private:
  struct Code;
  using Table = std::vector<std::atomic<Code*>>;
  Code& code_of(int function);
  /// Runs the passes. Needs the lock.
  Code& prepare(int function);
  Code& compile(int function);

  const std::unique_ptr<Program> program_;
  runtime::DeviceState* const device_;
  Function traced_;
  Roots written_;
  std::vector<std::unique_ptr<Code>> codes_;
  /// The last is current. The others are kept, since a thread may still be reading one.
  std::deque<Table> tables_;
  std::atomic<Table*> table_;
  std::map<int, Kernel> kernels_;
};

}  // namespace striate::loops
