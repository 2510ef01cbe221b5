#include "loops/run/region.h"

#include <mutex>

#include "backends/cpu/compiler/machine_code.h"
#include "backends/cpu/cpu.h"
#include "backends/cpu/interpreter/program.h"
#include "device/counters.h"
#include "device/process/threads.h"
#include "loops/lowering/lowering.h"
#include "loops/offload/grids.h"
#include "loops/passes/passes.h"
#include "loops/run/run.h"
#include "runtime/devices/device_state.h"
#include "runtime/queue/kernel_task.h"

namespace striate::loops {
namespace {

/// Guards every program, whose passes add to it.
std::mutex programs_mutex;
[[maybe_unused]] const int kHeldAcrossFork = device::hold_across_fork<programs_mutex>();

struct alignas(64) Line {
  std::byte bytes[64];
};

}  // namespace

struct Region::Code {
  std::shared_ptr<cpu::MachineCode> machine;
  Signature signature;
  /// For the interpreter, which runs where there can be no machine code.
  std::optional<cpu::Program> bytecode = {};

  void interpret(Frame& frame, const std::uint64_t* words) const {
    const ir::Kernel& kernel = machine->kernel();
    const std::size_t frame_buffer = kernel.passed_buffers;
    constexpr std::size_t kLinesEach = kRegisterArrayLength * 16 / sizeof(Line);
    const std::size_t registers = bytecode->bytes / sizeof(Line) + 1;
    std::vector<Line> memory(registers + kLinesEach * (kernel.buffers.size() - frame_buffer));
    std::vector<void*> buffers(frame_buffer, origin());
    buffers.push_back(frame.words.data());
    while (buffers.size() < kernel.buffers.size())
      buffers.push_back(&memory[registers + kLinesEach * (buffers.size() - frame_buffer)]);
    cpu::interpret(*bytecode, memory[0].bytes, buffers.data(), words, 0, 1);
  }
};

Region::Region(std::unique_ptr<Program> program, runtime::DeviceState* device)
    : program_(std::move(program)), device_(device), table_(&tables_.emplace_back(2)) {
  if (device != nullptr) {
    const device::Target target = device->backend().user_target();
    if (!device->has_float64()) throw Unsupported("its device has no float64");
    if (target.max_group_size < kGroupSize) throw Unsupported("its device's groups are too small");
    program_->argument_words = std::min(target.argument_words, frame::kMostWords / 2);
    program_->words_per_buffer = target.words_per_buffer;
    traced_ = program_->functions[kHostEntry];
    Function& entry = program_->functions.emplace_back(traced_);
    entry.offloads = true;
    walk(entry.body, [&](const Stmt& each) {
      if (each.is != Is::Store) return;
      const Roots& roots = program_->roots(each.operands[0][0]);
      written_.insert(roots.begin(), roots.end());
    });
  }
  const std::lock_guard lock(programs_mutex);
  prepare(kHostEntry);
}

Region::~Region() {
  for (auto& entry : kernels_) runtime::retire_code(*device_, std::move(entry.second.executable));
}

Region::Code& Region::prepare(int function) {
  codes_.resize(std::max<std::size_t>(codes_.size(), function + 1));
  if (codes_[function]) return *codes_[function];
  Function& source = program_->functions[function];
  try {
    optimise(*program_, function);
  } catch (const Unsupported&) {
    if (!source.offloads) throw;
    // The host's entry can do it all.
    source.body = {{Is::Return, kFailed}};
  }
  ir::Kernel kernel = lower(*program_, source);
  const Signature signature{static_cast<int>(kernel.arguments.size()), source.cancellable};
  codes_[function] = std::make_unique<Code>(
      Code{std::make_shared<cpu::MachineCode>(std::move(kernel)), signature});
  ++device::counters().compiles;
  return *codes_[function];
}

Region::Code& Region::compile(int function) {
  std::unique_lock lock(programs_mutex);
  Code& code = prepare(function);
  lock.unlock();
  if (cpu::may_compile()) code.machine->try_load(cpu::MachineCode::Effort::Compile);

  lock.lock();
  if (code.machine->function() == nullptr && !code.bytecode)
    code.bytecode.emplace(code.machine->kernel());
  const Table& old = tables_.back();
  if (old.size() < program_->functions.size()) {
    Table& larger = tables_.emplace_back(2 * program_->functions.size());
    for (std::size_t i = 0; i < old.size(); ++i) larger[i] = old[i].load();
    table_ = &larger;
  }
  tables_.back()[function] = &code;
  return code;
}

inline Region::Code& Region::code_of(int function) {
  Code* code = (*table_.load(std::memory_order_acquire))[function].load(std::memory_order_acquire);
  return code != nullptr ? *code : compile(function);
}

Region::Signature Region::signature(int function) { return code_of(function).signature; }

int Region::call(int function, Frame& frame, const std::int64_t* arguments) {
  const Code& code = code_of(function);
  const auto* words = reinterpret_cast<const std::uint64_t*>(arguments);
  if (const cpu::MachineCode::Function machine = code.machine->function()) {
    void* const buffers[] = {origin(), frame.words.data()};
    machine(buffers, words, 0, 1);
  } else {
    code.interpret(frame, words);
  }
  return static_cast<int>(frame.words[frame::kStatus]);
}

std::vector<LoopReport> Region::reports() const {
  const std::lock_guard lock(programs_mutex);
  return program_->loops;
}

Estimate Region::estimate(std::span<const std::int64_t> arguments) {
  const std::lock_guard lock(programs_mutex);
  const auto prepared = [&](int function) -> const Function& {
    prepare(function);
    return program_->functions[function];
  };
  return loops::estimate(traced_, prepared, kDeviceEntry, arguments);
}

void Region::load(const std::set<int>& kernels) {
  std::vector<std::pair<int, Kernel>> missing;
  std::vector<ir::Kernel> lowered;
  std::unique_lock lock(programs_mutex);
  for (const int number : kernels) {
    if (kernels_.contains(number)) continue;
    const DeviceKernel& source = program_->kernels[number];
    const ir::Kernel& kernel =
        lowered.emplace_back(lower(*program_, source, device_->backend().user_target()));
    Kernel own{
        &source, nullptr, {}, static_cast<int>(kernel.arguments.size()) - report::kFlagArguments};
    for (int i = 1; i < kernel.passed_buffers; ++i)
      own.written.push_back(kernel.buffers[i].written);
    missing.emplace_back(number, std::move(own));
  }
  lock.unlock();
  if (missing.empty()) return;

  const BlockingRegion blocking;
  auto executables = device_->backend().build(std::move(lowered));
  for (std::size_t i = 0; i < missing.size(); ++i) {
    executables[i]->expect_long_run();
    missing[i].second.executable = std::move(executables[i]);
    ++device::counters().compiles;
  }
  const std::lock_guard again(programs_mutex);
  kernels_.insert(missing.begin(), missing.end());
}

const Region::Kernel& Region::kernel(int number) {
  while (true) {
    {
      const std::lock_guard lock(programs_mutex);
      if (const auto found = kernels_.find(number); found != kernels_.end()) return found->second;
    }
    load({number});
  }
}

}  // namespace striate::loops
