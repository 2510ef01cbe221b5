#pragma once

#include <memory>
#include <unordered_map>

#include "fusion/plan.h"
#include "runtime/small_steps/single_cache.h"

namespace striate::runtime {

struct CompiledPlan {
  fusion::Plan plan;
  /// One for each launch.
  std::vector<std::shared_ptr<device::Executable>> kernels;
  /// A name for each launch. It is empty unless the launch was recorded during a profile.
  std::vector<std::string> names;
};

/// A kernel of the library that is launched directly.
struct Primitive {
  std::unique_ptr<device::Executable> executable;
  /// For each buffer, whether the kernel writes it.
  std::vector<bool> written;
  std::string source;
  bool lasts = true;
};
using Primitives = std::unordered_map<Digest, Primitive, Digest::Hash>;

/// One device's plans and kernels. A new plan usually finds its kernels here, since they do not
/// depend on sizes; only a new kernel builds IR. The device's lock guards the cache.
class PlanCache {
 public:
  explicit PlanCache(device::Backend& backend) : backend_(backend), singles_(backend) {}

  struct Found {
    std::shared_ptr<const CompiledPlan> compiled;
    bool cached;
  };
  Found get(const fusion::Tape& tape);
  /// Finds or builds a primitive. One that `lasts` must have few variants, and is never evicted.
  /// The others are valid until `shed`.
  const Primitive& primitive(const Digest& key, const std::function<ir::Kernel()>& generate,
                             bool lasts = true);
  const Primitives& primitives() const { return primitives_; }
  SingleCache& singles() { return singles_; }
  /// Evicts kernels if there are too many. The caller keeps the result until their launches are
  /// done.
  std::shared_ptr<void> shed();

 private:
  CompiledPlan compile(fusion::Plan plan);

  device::Backend& backend_;
  std::unordered_map<Digest, std::shared_ptr<const CompiledPlan>, Digest::Hash> plans_;
  std::size_t launch_count_ = 0;
  std::unordered_map<Digest, std::shared_ptr<device::Executable>, Digest::Hash> kernels_;
  Primitives primitives_;
  /// How many of the primitives do not last.
  std::size_t passing_count_ = 0;
  SingleCache singles_;
};

}  // namespace striate::runtime
