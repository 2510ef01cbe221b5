#pragma once

#include <sched.h>

#include <array>
#include <vector>

namespace striate::cpu {

/// Logical processors, by the numbers that Linux gives them.
using Cores = std::vector<int>;

/// The number of processors in the machine, whether or not the process may use them.
int processor_count();

/// The cores on which this thread may run.
Cores allowed_cores();

/// The part of `cores` that falls to threads `begin` to `end`, when `threads` share them evenly.
/// Hardware threads of one physical core stay together. Parts overlap only if cores are too few.
Cores share_of(Cores cores, int begin, int end, int threads);

/// Binds the calling thread to some cores until the object is destroyed. Threads that it starts
/// meanwhile inherit the binding, and keep it.
class CoreBinding {
 public:
  /// Linux refuses a mask that is too small for all the processors that it can have.
  using Mask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;

  explicit CoreBinding(const Cores& cores);
  ~CoreBinding();
  CoreBinding(const CoreBinding&) = delete;
  CoreBinding& operator=(const CoreBinding&) = delete;

 private:
  Mask previous_;
};

}  // namespace striate::cpu
