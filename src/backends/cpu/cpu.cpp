#include "backends/cpu/cpu.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "backends/cpu/executable.h"
#include "backends/cpu/machine.h"
#include "backends/cpu/routines/compaction.h"
#include "backends/cpu/routines/openblas.h"
#include "backends/cpu/routines/thin_product.h"
#include "backends/cpu/stream.h"
#include "backends/cpu/threads/thread_pool.h"
#include "core/error.h"
#include "core/settings.h"
#include "device/faults.h"
#include "device/process/threads.h"
#include "device/shortage.h"

namespace striate::cpu {
namespace {

constexpr std::int64_t kCacheLine = 64;
constexpr std::int64_t kHugePage = 2 << 20;
/// Groups enough to fill any processor. The number is fixed, because the order of a split reduction
/// follows from it.
constexpr int kSaturatingGroups = 256;

Tier parse_tier(std::string_view name) {
  if (name.empty() || name == "auto") return Tier::Auto;
  if (name == "interpreter") return Tier::Interpreter;
  if (name == "compiled") return Tier::Compiled;
  if (name == "immediate") return Tier::Immediate;
  if (name == "simt") return Tier::Simt;
  fail<ValueError>("the CPU tier is '{}'; expected auto, interpreter, compiled, immediate or simt",
                   name);
}

std::atomic<Tier>& current_tier() {
  return device::on_first_use(
      [] { return new std::atomic<Tier>(parse_tier(setting("STRIATE_CPU_TIER"))); });
}

std::uintptr_t round_up(std::uintptr_t value, std::uintptr_t unit) {
  return (value + unit - 1) / unit * unit;
}

/// Only aligned ranges can become huge pages, so this maps extra and gives back both ends.
void* map_huge_pages(std::size_t bytes) {
  const std::size_t kept = round_up(bytes, getpagesize());
  void* mapping =
      mmap(nullptr, kept + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const auto address = reinterpret_cast<std::uintptr_t>(mapping);
  const std::size_t skipped = round_up(address, kHugePage) - address;
  std::byte* block = static_cast<std::byte*>(mapping) + skipped;
  if (skipped > 0) munmap(mapping, skipped);
  munmap(block + kept, kHugePage - skipped);
  madvise(block, kept, MADV_HUGEPAGE);
  return block;
}

/// The back end of the whole processor, or of a part of it. All kinds of memory are the same here.
class CpuBackend final : public device::Backend {
 public:
  explicit CpuBackend(ThreadPool& pool)
      : pool_(pool), tier_(current_tier()), info_(describe_machine(pool.size())) {}

  const DeviceInfo& info() const override { return info_; }
  device::Target target() const override {
    return {.simt = tier_ == Tier::Simt,
            .saturating_groups = kSaturatingGroups,
            .on_host_processor = true};
  }
  /// Users' kernels become lane loops in every tier, except that the race checker needs their
  /// items.
  device::Target user_target() const override {
    device::Target user = target();
    user.shuffles = false;
    user.forward_progress = device::ForwardProgress::ByTurns;
    user.checks_races = setting("STRIATE_CHECK") == "1";
    user.items_as_lanes = !user.checks_races;
    return user;
  }
  bool is_host() const override { return true; }
  device::ImmediateMode immediate_mode() const override {
    const Tier tier = tier_;
    if (tier == Tier::Immediate) return device::ImmediateMode::Always;
    return tier == Tier::Auto ? device::ImmediateMode::InLoops : device::ImmediateMode::Never;
  }
  std::optional<std::int64_t> free_memory() const override { return available_memory(); }

  std::unique_ptr<device::Stream> make_stream(StreamKind kind, std::uintptr_t handle) override {
    if (kind == StreamKind::Foreign) {
      fail<ValueError>("cannot wrap stream {:#x} on the CPU device: name its CUDA device", handle);
    }
    return std::make_unique<Stream>(pool_, tier_);
  }
  bool copies_from(const device::Backend& other) const override { return other.is_host(); }

  void* allocate(MemoryKind /*kind*/, std::int64_t bytes) override {
    return bytes < kHugePage ? std::aligned_alloc(kCacheLine, round_up(bytes, kCacheLine))
                             : map_huge_pages(bytes);
  }
  void release(MemoryKind /*kind*/, void* block, std::int64_t bytes) noexcept override {
    bytes < kHugePage ? std::free(block) : void(munmap(block, bytes));
  }

  std::string source(const ir::Kernel& kernel) const override { return source_of(kernel); }
  std::vector<std::unique_ptr<device::Executable>> build(std::vector<ir::Kernel> kernels) override {
    device::may_fail(device::FaultPoint::Compile);
    std::vector<std::unique_ptr<device::Executable>> executables;
    executables.reserve(kernels.size());
    for (ir::Kernel& kernel : kernels)
      executables.push_back(std::make_unique<Executable>(std::move(kernel)));
    return executables;
  }

  std::optional<device::Routine> prepare_gemm(const device::Gemm& job) override {
    if (std::optional<device::Routine> thin = prepare_thin_product(pool_, job)) return thin;
    return prepare_in_openblas(job);
  }
  std::optional<device::Routine> prepare_factorisation(const device::Factorisation& job) override {
    const bool portable = tier_ == Tier::Simt && job.kind != device::Factorisation::Kind::Eig;
    if (portable || real_type(job.dtype) != DType::Float64) return {};
    return prepare_in_openblas(job);
  }
  device::Routine prepare_compaction(const device::Compaction& job) override {
    return prepare(pool_, job);
  }

  std::vector<device::Backend*> partition(std::span<const int> counts) override {
    std::vector<device::Backend*> parts;
    for (ThreadPool* part : pool_.partition(counts)) parts.push_back(new CpuBackend(*part));
    return parts;
  }

 private:
  template <class Job>
  std::optional<device::Routine> prepare_in_openblas(const Job& job) {
    return device::retry_after_trim(*this, device::Caller::Submitter, [&] {
      return prepare(Host{*this, pool_}, job);
    });
  }

  ThreadPool& pool_;
  const std::atomic<Tier>& tier_;
  const DeviceInfo info_;
};

}  // namespace

device::Backend& backend() {
  return device::on_first_use([] { return new CpuBackend(ThreadPool::whole_machine()); });
}

void set_tier(std::string_view tier) { current_tier() = parse_tier(tier); }

bool may_compile() {
  const Tier tier = current_tier();
  return tier != Tier::Interpreter && tier != Tier::Simt;
}

}  // namespace striate::cpu
