#include "loops/run/region.h"

#include <mutex>

#include "backends/cpu/compiler/machine_code.h"
#include "backends/cpu/cpu.h"
#include "backends/cpu/interpreter/program.h"
#include "device/counters.h"
#include "device/process/threads.h"
#include "loops/lowering/lowering.h"
#include "loops/passes/passes.h"
#include "loops/run/run.h"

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

Region::Region(std::unique_ptr<Program> program)
    : program_(std::move(program)), table_(&tables_.emplace_back(1)) {
  compile(0);
}

Region::~Region() = default;

Region::Code& Region::compile(int function) {
  std::unique_lock lock(programs_mutex);
  codes_.resize(std::max<std::size_t>(codes_.size(), function + 1));
  if (!codes_[function]) {
    optimise(*program_, function);
    const Function& source = program_->functions[function];
    ir::Kernel kernel = lower(*program_, source);
    const Signature signature{static_cast<int>(kernel.arguments.size()), source.cancellable};
    codes_[function] = std::make_unique<Code>(
        Code{std::make_shared<cpu::MachineCode>(std::move(kernel)), signature});
    ++device::counters().compiles;
  }
  Code& code = *codes_[function];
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

}  // namespace striate::loops
