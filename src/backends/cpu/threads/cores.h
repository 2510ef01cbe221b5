#pragma once

#include <sched.h>

#include <array>
#include <vector>

namespace striate::cpu {

/// Logical processors, by the numbers that Linux gives them.
using Cores = std::vector<int>;

/// All that the machine has, whichever of them the process may use.
int processor_count();

/// Those on which this thread may run.
Cores allowed_cores();

/// The part of `cores` that falls to threads `begin` to `end`, when `threads` share them evenly.
/// Hardware threads of one physical core stay together. Parts overlap only if cores are too few.
Cores share_of(Cores cores, int begin, int end, int threads);

/// Keeps this thread on some cores while it lives. Threads that it starts meanwhile stay there.
class CoreBinding {
 public:
  /// Linux refuses a mask that has no room for all the processors that it can have.
  using Mask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;

  explicit CoreBinding(const Cores& cores);
  ~CoreBinding();
  CoreBinding(const CoreBinding&) = delete;
  CoreBinding& operator=(const CoreBinding&) = delete;

 private:
  Mask previous_;
};

}  // namespace striate::cpu
