// threadpoolctl knows a library by the C functions that it exports, and calls them through ctypes.

#include "backends/cpu/threads/thread_pool.h"

extern "C" {

[[gnu::visibility("default")]] int striate_thread_limit() { return striate::cpu::thread_limit(); }

[[gnu::visibility("default")]] void striate_set_thread_limit(int threads) {
  striate::cpu::set_thread_limit(threads);
}
}
