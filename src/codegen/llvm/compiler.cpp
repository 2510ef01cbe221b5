#include "codegen/llvm/compiler.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include "codegen/llvm/emitter.h"
#include "core/error.h"
#include "ir/lower.h"

namespace striate::codegen {
namespace {

using ir::Code;

/// Lane loops are vectors already, so they only need tidying. Hoisting is left to the code
/// generator, which knows how many registers there are.
constexpr std::string_view kVectorPasses =
    "function(lower-expect,sroa,early-cse,simplifycfg,adce),globaldce";
/// A loop over single numbers gets what a C compiler would do for it.
constexpr std::string_view kScalarPasses =
    "function(lower-expect,sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm,simple-loop-unswitch),loop(indvars),gvn,loop-load-elim,"
    "loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),adce,"
    "loop(loop-reduce)),globaldce";

constexpr const char* kOptions[] = {
    "striate",
    // An ordered reduction adds in the order of the loop, so vectorising a sum keeps its bits.
    "-force-ordered-reductions",
    // Strength reduction would take a third of the time, and only scalar loops gain by it.
    "-disable-lsr",
};

bool is_loop(const ir::Instruction& instruction) {
  return instruction.code == Code::For || instruction.code == Code::Loop;
}

bool has_scalar_loop(const ir::Kernel& kernel) {
  const auto needs_no_more = [](const ir::Instruction& each) {
    return each.varying || each.code == Code::Fold;
  };
  return reaches(kernel, kernel.body, [&](const ir::Instruction& each) {
    return is_loop(each) && !reaches(kernel, each.body, needs_no_more);
  });
}

[[noreturn]] void throw_llvm_error(const char* step, char* message, void (*dispose)(char*)) {
  const std::unique_ptr<char, void (*)(char*)> owned(message, dispose);
  fail<InternalError>("bug in striate: LLVM failed to {}: {}", step, message);
}

/// Starts LLVM at the first call, so that programs that compile nothing do not pay for it. Each
/// function names its own processor.
LLVMTargetMachineRef target_machine() {
  static LLVMTargetMachineRef machine = nullptr;
  if (machine != nullptr) return machine;
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  LLVMParseCommandLineOptions(std::size(kOptions), kOptions, "");
  LLVMTargetRef target = nullptr;
  char* message = nullptr;
  if (LLVMGetTargetFromTriple(LLVM_HOST_TRIPLE, &target, &message) != 0)
    throw_llvm_error("find its target", message, LLVMDisposeMessage);
  machine = LLVMCreateTargetMachine(target, LLVM_HOST_TRIPLE, "", "", LLVMCodeGenLevelDefault,
                                    LLVMRelocPIC, LLVMCodeModelSmall);
  return machine;
}

std::string take_contents(LLVMMemoryBufferRef buffer) {
  std::string contents(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  LLVMDisposeMemoryBuffer(buffer);
  return contents;
}

}  // namespace

std::string host_core_name() {
  const std::unique_ptr<char, void (*)(char*)> name(LLVMGetHostCPUName(), LLVMDisposeMessage);
  return name.get();
}

Compilation::Compilation(const ir::Kernel& kernel, const Processor& processor)
    : module_(std::make_unique<LlvmModule>()),
      passes_(has_scalar_loop(kernel) ? kScalarPasses : kVectorPasses) {
  const LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(target_machine());
  LLVMSetModuleDataLayout(module_->get(), layout);
  LLVMDisposeTargetData(layout);
  LLVMSetTarget(module_->get(), LLVM_HOST_TRIPLE);
  imports_ = Emitter(kernel, processor, *module_).emit();
}

Compilation::~Compilation() = default;

Digest Compilation::key() const {
  std::string identity = fmt::format("{} {}", LLVM_VERSION_STRING, passes_);
  for (const char* option : kOptions) identity += option;
  return Digest::of(identity + take_contents(LLVMWriteBitcodeToMemoryBuffer(module_->get())));
}

std::string Compilation::compile() && {
  // LLVM ends the process if it meets a module that breaks its rules.
  char* message = nullptr;
  if (LLVMVerifyModule(module_->get(), LLVMReturnStatusAction, &message) != 0)
    throw_llvm_error("accept a kernel", message, LLVMDisposeMessage);
  LLVMDisposeMessage(message);

  const auto dump = [&](std::string_view step) {
    if (ir::dumps_passes()) ir::dump_pass(step, module_->text());
  };
  dump("translation to LLVM");
  const LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMPassBuilderOptionsSetLoopInterleaving(options, 1);
  const LLVMErrorRef error =
      LLVMRunPasses(module_->get(), passes_.data(), target_machine(), options);
  LLVMDisposePassBuilderOptions(options);
  if (error != nullptr)
    throw_llvm_error("optimise a kernel", LLVMGetErrorMessage(error), LLVMDisposeErrorMessage);
  dump("LLVM's passes");

  LLVMMemoryBufferRef object = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(target_machine(), module_->get(), LLVMObjectFile,
                                          &message, &object) != 0) {
    throw_llvm_error("compile a kernel", message, LLVMDisposeMessage);
  }
  return take_contents(object);
}

}  // namespace striate::codegen
