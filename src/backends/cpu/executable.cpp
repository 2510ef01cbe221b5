#include "backends/cpu/executable.h"

#include <chrono>

#include "backends/cpu/checker/checked_run.h"
#include "backends/cpu/resident_groups.h"
#include "codegen/printer.h"
#include "core/error.h"
#include "ir/printer.h"

namespace striate::cpu {
namespace {

using Effort = MachineCode::Effort;

/// Once a kernel has been interpreted for about as long as each step takes, summed over the cores,
/// the disk cache is searched and then the kernel is compiled. These are nanoseconds.
constexpr std::int64_t kLookUpTime = 1'000'000;
constexpr std::int64_t kCompileTime = 2'000'000;
constexpr std::int64_t kCompileTimePerInstruction = 50'000;
/// Long lane loops with no masks lose little to the interpreter, so they take longer to repay.
constexpr std::int64_t kPatienceWithLanes = 2;
/// The interpreter looks for machine code about this often.
constexpr std::int64_t kSliceTime = 100'000;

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

bool may_compile_in(Tier tier) { return tier != Tier::Interpreter && tier != Tier::Simt; }

}  // namespace

std::string source_of(ir::Kernel kernel) {
  if (kernel.group_size > 0) return codegen::print_cuda(kernel);
  // A user's own names stay out of generated source.
  kernel.sites.clear();
  for (ir::Buffer& buffer : kernel.buffers) buffer.label.clear();
  return ir::to_string(kernel);
}

Executable::Executable(ir::Kernel source)
    : code_(std::make_shared<MachineCode>(std::move(source))) {
  const ir::Kernel& kernel = code_->kernel();
  if (kernel.checked) return;
  thread_bytes_ = program_.emplace(kernel).bytes;
  resumable_ = ir::resume_buffers(kernel).has_value();
  for (const ir::Buffer& buffer : std::span(kernel.buffers).subspan(kernel.passed_buffers)) {
    local_offsets_.push_back(thread_bytes_);
    constexpr std::int64_t line = sizeof(Line);
    thread_bytes_ += (buffer.local_size * itemsize(buffer.type) / line + 1) * line;
  }
  compile_after_ = kCompileTime;
  ir::walk(kernel, kernel.body, [&](ir::Id) { compile_after_ += kCompileTimePerInstruction; });
  if (!kernel.interprets_slowly) compile_after_ *= kPatienceWithLanes;
}

void Executable::account(std::int64_t nanoseconds) {
  const std::int64_t before = interpreted_nanoseconds_.fetch_add(nanoseconds);
  const auto crosses = [&](std::int64_t limit) {
    return before < limit && before + nanoseconds >= limit;
  };
  if (crosses(compile_after_)) return code_->load_in_background(Effort::Compile);
  if (crosses(kLookUpTime)) code_->load_in_background(Effort::LookUp);
}

void Executable::run_here(std::span<void* const> buffers, const std::uint64_t* words) {
  ensure(program_ && buffers.size() + local_offsets_.size() <= kMostShortRunBuffers,
         "a short run has few buffers");
  const MachineCode::Function function = code_->function();
  std::byte* memory =
      function == nullptr || !local_offsets_.empty() ? thread_memory(thread_bytes_) : nullptr;
  std::array<void*, kMostShortRunBuffers> pointers{};
  std::size_t count = 0;
  for (void* buffer : buffers) pointers[count++] = buffer;
  for (const std::int64_t offset : local_offsets_) pointers[count++] = memory + offset;
  if (function != nullptr) return function(pointers.data(), words, 0, 1);

  const auto run = [&] { interpret(*program_, memory, pointers.data(), words, 0, 1); };
  if (++short_runs_ % kShortRunsPerSample != 0) return run();
  account(kShortRunsPerSample * nanoseconds_of(run));
}

inline void Executable::execute(bool may_compile, std::byte* memory, void* const* buffers,
                                const std::uint64_t* words, std::int64_t first, std::int64_t end) {
  if (!may_compile) return interpret(*program_, memory, buffers, words, first, end);
  for (std::int64_t slice = 1; first < end;) {
    if (const MachineCode::Function function = code_->function())
      return function(buffers, words, first, end);
    const std::int64_t next = std::min(first + slice, end);
    const std::int64_t spent =
        nanoseconds_of([&] { interpret(*program_, memory, buffers, words, first, next); });
    account(spent);
    if (spent < kSliceTime) slice *= 4;
    first = next;
  }
}

void Executable::run_resumable(ThreadPool& pool, bool may_compile, std::int64_t groups,
                               std::span<const device::Pointer> buffers,
                               std::span<const std::uint64_t> words) {
  ResidentGroups residents(code_->kernel(), groups, buffers);
  pool.parallel_for(std::min<std::int64_t>(groups, pool.size()), [&](std::int64_t, std::int64_t) {
    std::byte* memory = thread_memory(program_->bytes);
    residents.work({[&](std::int64_t group, std::span<void* const> pointers) {
      execute(may_compile, memory, pointers.data(), words.data(), group, group + 1);
    }});
  });
}

void Executable::prepare(Tier tier) {
  if (tier == Tier::Compiled) return code_->load(Effort::Compile);
  if (may_compile_in(tier) && awaited_ && !attempted_.exchange(true))
    code_->try_load(Effort::Compile);
}

void Executable::run_groups(Tier tier, std::int64_t first, std::int64_t end,
                            std::span<const device::Pointer> buffers,
                            std::span<const std::uint64_t> words) {
  std::byte* memory = thread_memory(thread_bytes_);
  thread_local std::vector<void*> pointers;
  pointers.clear();
  for (const device::Pointer& pointer : buffers) pointers.push_back(pointer.address());
  for (const std::int64_t offset : local_offsets_) pointers.push_back(memory + offset);
  execute(may_compile_in(tier), memory, pointers.data(), words.data(), first, end);
}

void Executable::run(ThreadPool& pool, Tier tier, std::int64_t groups,
                     std::span<const device::Pointer> buffers,
                     std::span<const std::uint64_t> words) {
  if (!program_) return run_checked(code_->kernel(), groups, buffers, words);
  prepare(tier);
  if (resumable_) return run_resumable(pool, may_compile_in(tier), groups, buffers, words);
  const auto run_range = [&](std::int64_t first, std::int64_t end) {
    run_groups(tier, first, end, buffers, words);
  };
  pool.parallel_for(groups, std::cref(run_range));
}

}  // namespace striate::cpu
