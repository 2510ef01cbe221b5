#include "backends/cpu/compiler/machine_code.h"

#include <mutex>

#include "backends/cpu/compiler/loader.h"
#include "backends/cpu/isa.h"
#include "backends/cpu/machine.h"
#include "codegen/llvm/compiler.h"
#include "core/error.h"
#include "device/counters.h"
#include "device/disk_cache.h"
#include "device/process/task_threads.h"
#include "device/process/threads.h"

namespace striate::cpu {
namespace {

/// Several times what LLVM has been seen to need, for any kernel and for each instruction of one.
constexpr std::int64_t kCompilerBytes = 16 << 20;
constexpr std::int64_t kCompilerBytesPerInstruction = 32 << 10;

/// Held during every use of LLVM, so that a forked child finds none of LLVM's own locks taken.
std::mutex llvm_mutex;
[[maybe_unused]] const int kHeldAcrossFork = device::hold_across_fork<llvm_mutex>();

struct Background {
  device::TaskThreads thread{"striate-compile", 1};
};

SymbolTable resolve(const ir::Kernel& kernel, const std::vector<codegen::Import>& imports) {
  SymbolTable table;
  for (const auto& [symbol, id, form] : imports) {
    table[symbol] = form == codegen::Import::Form::Block
                        ? reinterpret_cast<void*>(block_function(kernel, id))
                        : instruction_set()
                              .blocks.math(static_cast<Op>(kernel[id].attribute), kernel[id].type)
                              .scalar;
  }
  return table;
}

}  // namespace

void MachineCode::load(Effort effort) {
  if (function() != nullptr) return;
  const device::HoldExit hold;
  const std::lock_guard lock(llvm_mutex);
  if (function() != nullptr) return;
  // LLVM ends the process when an allocation fails.
  const std::int64_t bytes =
      kCompilerBytes + kCompilerBytesPerInstruction * std::ssize(kernel_.instructions);
  if (!can_map(bytes))
    fail<MemoryError>("compiling a kernel may take {} bytes: out of memory", bytes);

  codegen::Compilation compilation(kernel_, instruction_set().processor);
  const Digest key = compilation.key();
  const SymbolTable imports = resolve(kernel_, compilation.imports());
  if (const std::optional<std::string> cached = device::cache_read(key)) {
    code_ = load_object(*cached, imports, codegen::kEntryPoint);
    ++device::counters().disk_hits;
  } else if (effort == Effort::Compile) {
    const std::string object = std::move(compilation).compile();
    code_ = load_object(object, imports, codegen::kEntryPoint);
    ++device::counters().compiler_runs;
    device::cache_write(key, object);
  }
  function_.store(reinterpret_cast<Function>(code_.get()), std::memory_order_release);
}

void MachineCode::try_load(Effort effort) {
  try {
    load(effort);
  } catch (const DeviceError&) {
    return;
  } catch (const MemoryError&) {
    return;
  }
}

void MachineCode::load_in_background(Effort effort) {
  device::per_process<Background>().thread.submit([weak = weak_from_this(), effort] {
    if (const std::shared_ptr<MachineCode> self = weak.lock()) self->try_load(effort);
  });
}

}  // namespace striate::cpu
