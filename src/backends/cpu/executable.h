#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "backends/cpu/compiler/machine_code.h"
#include "backends/cpu/interpreter/program.h"
#include "backends/cpu/launch_predictor.h"
#include "backends/cpu/threads/thread_pool.h"
#include "device/backend.h"

namespace striate::cpu {

enum class Tier : std::uint8_t { Auto, Interpreter, Compiled, Immediate, Simt };

/// A kernel that is interpreted at first, and runs as machine code once that is ready.
class Executable final : public device::Executable {
 public:
  explicit Executable(ir::Kernel source);

  void expect_long_run() override { awaited_ = true; }
  void run_here(std::span<void* const> buffers, const std::uint64_t* words) override;
  LaunchPredictor& predictor() { return predictor_; }
  /// Returns when all groups have run. Several threads may call it at once.
  void run(ThreadPool& pool, Tier tier, std::int64_t groups,
           std::span<const device::Pointer> buffers, std::span<const std::uint64_t> words);

  /// The two steps of `run`, for a kernel of the library: once for a launch, and then for each
  /// range of its groups, which runs on this thread.
  void prepare(Tier tier);
  void run_groups(Tier tier, std::int64_t first, std::int64_t end,
                  std::span<const device::Pointer> buffers, std::span<const std::uint64_t> words);

 private:
  /// Runs groups on this thread, as machine code if that is ready. `buffers` has the local ones
  /// too.
  void execute(bool may_compile, std::byte* memory, void* const* buffers,
               const std::uint64_t* words, std::int64_t first, std::int64_t end);
  void run_resumable(ThreadPool& pool, bool may_compile, std::int64_t groups,
                     std::span<const device::Pointer> buffers,
                     std::span<const std::uint64_t> words);
  void account(std::int64_t nanoseconds);

  std::shared_ptr<MachineCode> code_;
  LaunchPredictor predictor_{code_->kernel()};
  /// Absent in the checked mode.
  std::optional<Program> program_;
  /// Whether its items may wait for each other.
  bool resumable_ = false;
  /// Where each local buffer lies in a thread's memory, after the registers.
  std::vector<std::int64_t> local_offsets_;
  std::int64_t thread_bytes_ = 0;
  /// When it has been interpreted for this long, summed over the cores, it is compiled.
  std::int64_t compile_after_ = 0;
  std::atomic<std::int64_t> interpreted_nanoseconds_ = 0;
  /// Calls of `run_here` that were interpreted.
  std::atomic<std::uint64_t> short_runs_ = 0;
  std::atomic<bool> awaited_ = false;
  std::atomic<bool> attempted_ = false;
};

/// What `explain` and `inspect` show: the IR, or CUDA for a kernel that has items.
std::string source_of(ir::Kernel kernel);

}  // namespace striate::cpu
