#include "runtime/errors/library_call.h"

#include <atomic>

namespace striate::runtime {

constinit thread_local LibraryCall::State LibraryCall::this_thread = {};

std::uint64_t LibraryCall::take_numbers() {
  static constinit std::atomic<std::uint64_t> next = 0;
  return next.fetch_add(kNumbers);
}

}  // namespace striate::runtime
