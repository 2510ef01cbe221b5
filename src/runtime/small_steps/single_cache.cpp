#include "runtime/small_steps/single_cache.h"

namespace striate::runtime {

constexpr std::size_t kMostKernels = 1 << 12;

const SingleCache::Kernel& SingleCache::find_or_build(const fusion::Single& single) {
  const Digest key = key_of(single);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
  if (kernels_.size() == kMostKernels) {
    recent_ = {};
    kernels_.clear();
  }
  return kernels_.emplace(key, std::move(backend_.build({generate(single)})[0])).first->second;
}

}  // namespace striate::runtime
