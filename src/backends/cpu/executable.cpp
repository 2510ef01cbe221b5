#include "backends/cpu/executable.h"

#include <chrono>
#include <future>

#include "backends/cpu/checker/checked_run.h"
#include "backends/cpu/compiler/c_compiler.h"
#include "backends/cpu/isa.h"
#include "backends/cpu/resident_groups.h"
#include "codegen/printer.h"
#include "core/error.h"

namespace striate::cpu {
namespace {

/// Once a kernel has been interpreted for about as long as each step takes, summed over the cores,
/// the disk cache is searched and then the compiler is run.
constexpr std::int64_t kLookUpAfter = 1'000'000;
constexpr std::int64_t kCompileAfter = 100'000'000;
/// Masks, short rows and scalar loops are many times slower to interpret than to run compiled.
constexpr std::int64_t kCompileSlowKernelAfter = 10'000'000;
/// A long run starts in the interpreter after this, since the compiler may have hung.
constexpr std::chrono::seconds kLongestWait(1);

/// Reading the clock takes as long as a short run, so only one in this many is timed.
constexpr int kShortRunsPerSample = 64;
constexpr std::size_t kMostShortRunBuffers = 8;

struct alignas(64) Line {
  std::byte bytes[64];
};

/// Kept from launch to launch, so that its pages are mapped and in cache.
std::byte* thread_memory(std::int64_t bytes) {
  thread_local std::vector<Line> memory;
  const std::size_t lines = bytes / sizeof(Line) + 1;
  if (memory.size() < lines) memory.resize(lines);
  return memory[0].bytes;
}

template <class Work>
std::int64_t nanoseconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

std::string source_of(const ir::Kernel& kernel) {
  return kernel.group_size > 0 ? codegen::print_cuda(kernel)
                               : codegen::print_vector_c(kernel, instruction_set().vector_bytes);
}

Executable::Executable(ir::Kernel source) : native_(std::make_shared<Native>(std::move(source))) {
  const ir::Kernel& kernel = native_->kernel;
  if (kernel.checked) return;
  thread_bytes_ = program_.emplace(kernel).bytes;
  resumable_ = ir::resume_buffers(kernel).has_value();
  calls_.resize(kernel.instructions.size());
  ir::walk(kernel, kernel.body, [&](ir::Id id) { calls_[id] = block_function(kernel, id); });
  for (const ir::Buffer& buffer : std::span(kernel.buffers).subspan(kernel.passed_buffers)) {
    local_offsets_.push_back(thread_bytes_);
    constexpr std::int64_t line = sizeof(Line);
    thread_bytes_ += (buffer.local_size * itemsize(buffer.type) / line + 1) * line;
  }
}

void Executable::Native::load(bool compile) {
  if (function.load() != nullptr) return;
  const std::string architecture(instruction_set().architecture);
  std::shared_ptr<void> loaded =
      (compile ? compile_and_load : load_cached)(source_of(kernel), kernel.name, architecture);
  Function absent = nullptr;
  if (loaded &&
      function.compare_exchange_strong(absent, reinterpret_cast<Function>(loaded.get()))) {
    symbol = std::move(loaded);
  }
}

void Executable::Native::try_load(bool compile) {
  try {
    load(compile);
  } catch (const DeviceError&) {
    return;
  }
}

void Executable::account(std::int64_t nanoseconds) {
  const std::int64_t before = interpreted_nanoseconds_.fetch_add(nanoseconds);
  const auto crosses = [&](std::int64_t limit) {
    return before < limit && before + nanoseconds >= limit;
  };
  const bool compile =
      crosses(native_->kernel.interprets_slowly ? kCompileSlowKernelAfter : kCompileAfter);
  if (!crosses(kLookUpAfter) && !compile) return;
  run_in_background([native = native_, compile] { native->try_load(compile); });
}

void Executable::await_compiler() {
  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> compiled = done->get_future();
  run_in_background([native = native_, done] {
    native->try_load(true);
    done->set_value();
  });
  compiled.wait_for(kLongestWait);
}

void Executable::run_here(std::span<void* const> buffers, const std::uint64_t* words) {
  ensure(program_ && buffers.size() + local_offsets_.size() <= kMostShortRunBuffers,
         "a short run has few buffers");
  const Function function = native_->function.load();
  std::byte* memory =
      function == nullptr || !local_offsets_.empty() ? thread_memory(thread_bytes_) : nullptr;
  std::array<void*, kMostShortRunBuffers> pointers{};
  std::size_t count = 0;
  for (void* buffer : buffers) pointers[count++] = buffer;
  for (const std::int64_t offset : local_offsets_) pointers[count++] = memory + offset;
  if (function != nullptr) return function(pointers.data(), words, calls_.data(), 0, 1);

  const auto run = [&] { interpret(*program_, memory, pointers.data(), words, 0, 1); };
  if (++short_runs_ % kShortRunsPerSample != 0) return run();
  account(kShortRunsPerSample * nanoseconds_of(run));
}

inline void Executable::execute(bool may_compile, std::byte* memory, void* const* buffers,
                                const std::uint64_t* words, std::int64_t first, std::int64_t end) {
  if (const Function function = may_compile ? native_->function.load() : nullptr)
    return function(buffers, words, calls_.data(), first, end);
  const std::int64_t spent =
      nanoseconds_of([&] { interpret(*program_, memory, buffers, words, first, end); });
  if (may_compile) account(spent);
}

void Executable::run_resumable(ThreadPool& pool, bool may_compile, std::int64_t groups,
                               std::span<const device::Pointer> buffers,
                               std::span<const std::uint64_t> words) {
  ResidentGroups residents(native_->kernel, groups, buffers);
  pool.parallel_for(std::min<std::int64_t>(groups, pool.size()), [&](std::int64_t, std::int64_t) {
    std::byte* memory = thread_memory(program_->bytes);
    residents.work({[&](std::int64_t group, std::span<void* const> pointers) {
      execute(may_compile, memory, pointers.data(), words.data(), group, group + 1);
    }});
  });
}

void Executable::run(ThreadPool& pool, Tier tier, std::int64_t groups,
                     std::span<const device::Pointer> buffers,
                     std::span<const std::uint64_t> words) {
  if (!program_) return run_checked(native_->kernel, groups, buffers, words);
  if (tier == Tier::Immediate) tier = Tier::Auto;
  if (tier == Tier::Compiled) native_->load(true);
  if (tier == Tier::Auto && awaited_ && !attempted_.exchange(true)) await_compiler();
  const bool may_compile = tier == Tier::Auto || tier == Tier::Compiled;
  if (resumable_) return run_resumable(pool, may_compile, groups, buffers, words);
  const auto run_groups = [&](std::int64_t first, std::int64_t end) {
    std::byte* memory = thread_memory(thread_bytes_);
    thread_local std::vector<void*> pointers;
    pointers.clear();
    for (const device::Pointer& pointer : buffers) pointers.push_back(pointer.address());
    for (const std::int64_t offset : local_offsets_) pointers.push_back(memory + offset);
    execute(may_compile, memory, pointers.data(), words.data(), first, end);
  };
  pool.parallel_for(groups, std::cref(run_groups));
}

}  // namespace striate::cpu
