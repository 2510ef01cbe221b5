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
  /// Likewise. Only those that were recorded during a profile are not empty.
  std::vector<std::string> names;
};

/// A kernel of the library that is launched directly.
struct Primitive {
  std::unique_ptr<device::Executable> executable;
  /// For each buffer.
  std::vector<bool> written;
  std::string source;
  bool lasts = true;
};
using Primitives = std::unordered_map<Digest, Primitive, Digest::Hash>;

/// One device's plans and kernels. A new plan usually finds its kernels here, since they do not
/// depend on sizes; only a new kernel builds IR.
class PlanCache {
 public:
  explicit PlanCache(device::Backend& backend) : backend_(backend), singles_(backend) {}

  struct Found {
    std::shared_ptr<const CompiledPlan> compiled;
    bool cached;
  };
  Found get(const fusion::Tape& tape);
  /// One that `lasts` has few variants, and is never forgotten. The others are valid until `shed`.
  const Primitive& primitive(const Digest& key, const std::function<ir::Kernel()>& generate,
                             bool lasts = true);
  const Primitives& primitives() const { return primitives_; }
  SingleCache& singles() { return singles_; }
  /// If it has too many kernels it forgets them, and returns what must outlive their launches.
  std::shared_ptr<void> shed();

 private:
  CompiledPlan compile(fusion::Plan plan);

  device::Backend& backend_;
  std::unordered_map<Digest, std::shared_ptr<const CompiledPlan>, Digest::Hash> plans_;
  std::size_t launch_count_ = 0;
  std::unordered_map<Digest, std::shared_ptr<device::Executable>, Digest::Hash> kernels_;
  Primitives primitives_;
  /// Those of them that do not last.
  std::size_t passing_count_ = 0;
  SingleCache singles_;
};

}  // namespace striate::runtime
