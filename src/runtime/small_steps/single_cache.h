#pragma once

#include <bit>
#include <unordered_map>

#include "device/backend.h"
#include "fusion/single.h"

namespace striate::runtime {

/// A CPU device's kernels of one node, which serve both small arrays and numbers. A kernel is built
/// when it is first asked for. The device's lock guards the cache, but running a kernel needs none.
class SingleCache {
 public:
  using Kernel = std::shared_ptr<device::Executable>;

  explicit SingleCache(device::Backend& backend) : backend_(backend) {}

  /// The reference is valid until the next call, since a full cache starts afresh. Copy it to keep
  /// the kernel for longer.
  const Kernel& get(const fusion::Single& single) {
    const Digest key = key_of(single);
    Recent& recent = recent_[key.low >> (64 - kRecentBits)];
    if (recent.kernel == nullptr || recent.key != key) recent = {key, &find_or_build(single)};
    return *recent.kernel;
  }

 private:
  static constexpr int kRecentBits = 6;
  struct Recent {
    Digest key;
    const Kernel* kernel = nullptr;
  };

  /// The mixing is invertible, so different kernels never have the same key.
  static Digest key_of(const fusion::Single& single) {
    constexpr std::uint64_t kMixer = 0x9e37'79b9'7f4a'7c15;
    const auto [low, high] = std::bit_cast<Digest>(single);
    return {(low ^ high * kMixer) * kMixer, high};
  }
  const Kernel& find_or_build(const fusion::Single& single);

  device::Backend& backend_;
  std::unordered_map<Digest, Kernel, Digest::Hash> kernels_;
  /// The latest kernel for each value of a key's top bits, which spares a loop the search.
  std::array<Recent, 1 << kRecentBits> recent_ = {};
};

}  // namespace striate::runtime
