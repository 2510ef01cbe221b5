#include "runtime/queue/plan_cache.h"

#include <utility>

#include "device/counters.h"
#include "runtime/insight/naming.h"

namespace striate::runtime {
namespace {

// A full cache starts afresh: what is still in use comes back at the price of one miss each.
constexpr std::size_t kMostLaunches = 1 << 14;
constexpr std::size_t kMostKernels = 1 << 12;
constexpr std::size_t kMostPassingPrimitives = 256;

}  // namespace

PlanCache::Found PlanCache::get(const fusion::Tape& tape) {
  const device::Target target = backend_.target();
  const Digest key = plan_key(tape, target);
  if (const auto found = plans_.find(key); found != plans_.end()) return {found->second, true};

  if (launch_count_ > kMostLaunches) {
    plans_.clear();
    launch_count_ = 0;
  }
  ++device::counters().plans;
  CompiledPlan compiled = compile(make_plan(tape, target));
  launch_count_ += compiled.kernels.size() + 1;
  return {plans_[key] = std::make_shared<const CompiledPlan>(std::move(compiled)), false};
}

const Primitive& PlanCache::primitive(const Digest& key,
                                      const std::function<ir::Kernel()>& generate, bool lasts) {
  if (const auto found = primitives_.find(key); found != primitives_.end()) return found->second;
  ir::Kernel kernel = generate();
  Primitive primitive;
  for (const ir::Buffer& buffer : kernel.buffers) primitive.written.push_back(buffer.written);
  primitive.source = backend_.source(kernel);
  primitive.executable = std::move(backend_.build({std::move(kernel)})[0]);
  ++device::counters().compiles;
  primitive.lasts = lasts;
  passing_count_ += lasts ? 0 : 1;
  return primitives_[key] = std::move(primitive);
}

std::shared_ptr<void> PlanCache::shed() {
  if (passing_count_ > kMostPassingPrimitives) {
    passing_count_ = 0;
    const auto forgotten = std::make_shared<Primitives>();
    for (auto next = primitives_.begin(); next != primitives_.end();) {
      const auto entry = next++;
      if (!entry->second.lasts) forgotten->insert(primitives_.extract(entry));
    }
    return forgotten;
  }
  if (kernels_.size() <= kMostKernels) return nullptr;
  plans_.clear();
  launch_count_ = 0;
  return std::make_shared<decltype(kernels_)>(std::exchange(kernels_, {}));
}

CompiledPlan PlanCache::compile(fusion::Plan plan) {
  std::vector<Digest> keys;
  std::vector<Digest> missing;
  std::vector<std::string> names;
  std::vector<ir::Kernel> generated;
  for (fusion::Launch& launch : plan.launches) {
    const Digest key = keys.emplace_back(launch.spec.digest());
    if (!kernels_.contains(key) &&
        std::find(missing.begin(), missing.end(), key) == missing.end()) {
      missing.push_back(key);
      generated.push_back(generate_named(launch.spec));
    }
    names.push_back(launch.origin != 0 ? name_of(launch.spec) : "");
    launch.spec = {};
  }
  if (!missing.empty()) {
    auto built = backend_.build(std::move(generated));
    for (std::size_t i = 0; i < built.size(); ++i) kernels_[missing[i]] = std::move(built[i]);
    device::counters().compiles += std::ssize(missing);
  }
  CompiledPlan compiled{std::move(plan), {}, std::move(names)};
  for (const Digest& key : keys) compiled.kernels.push_back(kernels_[key]);
  return compiled;
}

}  // namespace striate::runtime
