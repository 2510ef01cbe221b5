#pragma once

#include <atomic>
#include <memory>

#include "ir/kernel.h"

namespace striate::cpu {

/// A kernel, and its machine code once that has been made or found in the disk cache.
///
/// Thread-safe. One kernel is compiled at a time, and `fork` and `exit` wait for it. The code is
/// freed with this object.
class MachineCode : public std::enable_shared_from_this<MachineCode> {
 public:
  using Function = void (*)(void* const* buffers, const std::uint64_t* words,
                            std::int64_t first_group, std::int64_t end_group);
  enum class Effort : std::uint8_t { LookUp, Compile };

  explicit MachineCode(ir::Kernel kernel) : kernel_(std::move(kernel)) {}

  const ir::Kernel& kernel() const { return kernel_; }
  /// Null until it is loaded.
  Function function() const { return function_.load(std::memory_order_acquire); }

  /// Loads it on this thread. Throws DeviceError where memory cannot be made executable, and
  /// MemoryError if the compiler might run out of it.
  void load(Effort effort);
  /// Likewise, but it leaves the kernel to the interpreter instead, which gives the same bits.
  void try_load(Effort effort);
  /// Calls `try_load` on another thread, unless this object is gone by then.
  void load_in_background(Effort effort);

 private:
  const ir::Kernel kernel_;
  std::shared_ptr<void> code_;
  std::atomic<Function> function_ = nullptr;
};

}  // namespace striate::cpu
