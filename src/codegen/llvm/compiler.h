#pragma once

#include <memory>
#include <string>
#include <vector>

#include "codegen/llvm/processor.h"
#include "core/hash.h"
#include "ir/kernel.h"

/// Machine code for the CPU, from LLVM.
namespace striate::codegen {

class LlvmModule;

/// Compiled kernels define a function of this name:
///
///     void (void* const* buffers, const uint64_t* words, int64_t first_group, int64_t end_group)
///
/// where `buffers` includes the local ones, except those in registers. With `one_origin` it has
/// only the first of the passed ones.
inline constexpr const char* kEntryPoint = "kernel";

/// LLVM's name for this machine's cores, or "generic". Asking does not start LLVM.
std::string host_core_name();

/// A function that a compiled kernel calls, and that its loader must provide.
struct Import {
  enum class Form : std::uint8_t {
    Block,   // a `cpu::BlockFunction`
    Scalar,  // it takes the instruction's operands, and returns its value
  };
  std::string symbol;
  /// One of the instructions that it does.
  ir::Id instruction;
  Form form;
};

/// One kernel with lane loops on its way through LLVM. Only one may exist at a time.
///
/// Making it takes about a tenth of the time of compiling it, which a cache can save.
class Compilation {
 public:
  Compilation(const ir::Kernel& kernel, const Processor& processor);
  ~Compilation();

  const std::vector<Import>& imports() const { return imports_; }
  /// Covers everything that the machine code depends on.
  Digest key() const;
  /// Optimises the kernel, and returns an ELF object file of position-independent code.
  std::string compile() &&;

 private:
  std::unique_ptr<LlvmModule> module_;
  std::string_view passes_;
  std::vector<Import> imports_;
};

}  // namespace striate::codegen
