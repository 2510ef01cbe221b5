// Calls of the library's precompiled functions, which the interpreter calls too.

#include <algorithm>

#include "codegen/llvm/emitter.h"
#include "core/error.h"
#include "striate/op.h"

namespace striate::codegen {
namespace {

using ir::Code;

constexpr int kBlockInputs = 3;
/// The value of LLVM's attribute `memory` for a function that touches none.
constexpr std::uint64_t kNoMemory = 0;

/// The name of what a call computes. It is the same for calls of the same function.
std::string label(const ir::Kernel& kernel, const ir::Instruction& instruction) {
  switch (instruction.code) {
    case Code::Math: return std::string(name(static_cast<Op>(instruction.attribute)));
    case Code::Fold:
      return fmt::format("fold{}.{}", static_cast<int>(instruction.fold),
                         name(kernel.buffers[instruction.attribute].type));
    case Code::Convert: return "convert";
    case Code::Floor: return "floor";
    case Code::Ceil: return "ceil";
    case Code::Trunc: return "trunc";
    case Code::Rint: return "rint";
    default: return "fma";
  }
}

}  // namespace

bool Emitter::is_call(const ir::Instruction& instruction) const {
  switch (instruction.code) {
    case Code::Math: return true;
    // Processors' own conversions differ from NumPy's in the bits of NaN.
    case Code::Convert:
      return instruction.type == DType::Float16 ||
             type_of(instruction.operands[0]) == DType::Float16;
    case Code::Floor:
    case Code::Ceil:
    case Code::Trunc:
    case Code::Rint:
    case Code::Fma: return !processor_.has_fma;
    default: return false;
  }
}

LlvmValue Emitter::import(ir::Id id, Import::Form form) {
  const ir::Instruction& instruction = kernel_[id];
  const bool is_block = form == Import::Form::Block;
  const std::string symbol = fmt::format("striate.{}.{}{}", label(kernel_, instruction),
                                         name(instruction.type), is_block ? ".block" : "");
  const LlvmType pointer = module_.pointer_type();
  const LlvmType number = module_.type(instruction.type);
  const LlvmValue function =
      is_block ? module_.declare(symbol, module_.void_type(),
                                 {pointer, pointer, pointer, pointer, module_.type(DType::Int64)})
               : module_.declare(symbol, number, std::vector(instruction.operands.size(), number));
  if (std::ranges::count(imports_, symbol, &Import::symbol) > 0) return function;
  imports_.push_back({symbol, id, form});
  // The call then reads the address itself, with no jump through a stub.
  module_.add_attribute(function, "nonlazybind");
  module_.add_attribute(function, "willreturn");
  if (!is_block) module_.add_attribute(function, "memory", kNoMemory);
  return function;
}

Emitter::Parts Emitter::emit_call(ir::Id id) {
  const ir::Instruction& instruction = kernel_[id];
  if (instruction.code == Code::Math && !instruction.varying) return {call_scalar(id)};
  std::vector<Parts> operands(instruction.operands.size());
  for (int i = 0; i < instruction.operands.size(); ++i) operands[i] = operand(instruction, i);
  return call_block(id, operands, instruction.varying ? width() : 1);
}

Emitter::Parts Emitter::call_block(ir::Id id, const std::vector<Parts>& operands, int count) {
  const ir::Instruction& instruction = kernel_[id];
  const LlvmType element = module_.type(instruction.type);
  const LlvmValue results = module_.scratch(instruction.type, count);
  std::vector<LlvmValue> arguments(1 + kBlockInputs, LLVMConstNull(module_.pointer_type()));
  arguments[0] = results;
  for (int i = 0; i < std::ssize(operands); ++i)
    arguments[1 + i] = spill(operands[i], type_of(instruction.operands[i]));
  arguments.push_back(module_.integer(count));
  module_.call(import(id, Import::Form::Block), arguments);
  return reload(results, LlvmModule::shaped_like(operands[0][0], element), instruction.type,
                static_cast<int>(operands[0].size()));
}

/// The call names a form of its function for vectors, so that LLVM can vectorise a loop around it.
LlvmValue Emitter::call_scalar(ir::Id id) {
  const ir::Instruction& instruction = kernel_[id];
  const LlvmValue function = import(id, Import::Form::Scalar);
  std::vector<LlvmValue> arguments;
  for (const std::int64_t operand : instruction.operands) arguments.push_back(scalar(operand));
  const LlvmValue call = module_.call(function, arguments);
  if (open_loops_ == 0) return call;

  const int count = processor_.vector_bytes / itemsize(instruction.type);
  const LlvmType vector = LLVMVectorType(module_.type(instruction.type), count);
  std::size_t length = 0;
  const std::string symbol = LLVMGetValueName2(function, &length);
  const std::string wide_symbol = symbol + ".vector";
  const LlvmValue wide =
      module_.declare(wide_symbol, vector, std::vector(arguments.size(), vector));
  if (LLVMIsDeclaration(wide)) {
    set_target(wide);
    module_.add_attribute(wide, "willreturn");
    module_.add_attribute(wide, "memory", kNoMemory);
    LLVMSetLinkage(wide, LLVMInternalLinkage);
    module_.define(wide, [&] {
      std::vector<Parts> operands(arguments.size());
      for (std::size_t i = 0; i < arguments.size(); ++i) operands[i] = {LLVMGetParam(wide, i)};
      LLVMBuildRet(module_.builder(), call_block(id, operands, count)[0]);
    });
  }
  module_.add_attribute(call, "vector-function-abi-variant",
                        fmt::format("_ZGV_LLVM_N{}{}_{}({})", count,
                                    std::string(arguments.size(), 'v'), symbol, wide_symbol));
  return call;
}

LlvmValue Emitter::call_address(const ir::Instruction& call) {
  std::vector<LlvmValue> arguments;
  for (int i = 1; i < call.operands.size(); ++i) arguments.push_back(scalar(call.operands[i]));
  const LlvmValue result = module_.call_address(scalar(call.operands[0]), arguments);
  if (call.code == Code::CallMath) {
    module_.add_attribute(result, "willreturn");
    module_.add_attribute(result, "memory", kNoMemory);
  }
  return result;
}

LlvmValue Emitter::emit_fold(ir::Id id) {
  const ir::Instruction& fold = kernel_[id];
  const std::int64_t centre = fold.operands[2];
  const LlvmValue none = LLVMConstNull(module_.pointer_type());
  const DType stored = fold.type == DType::Bool ? DType::UInt8 : fold.type;
  const LlvmValue result = module_.scratch(stored, 1);
  module_.call(import(id, Import::Form::Block),
               {result, element(fold, index(fold.operands[0])),
                centre == ir::kNone ? none : spill(values_[centre], DType::Float64), none,
                index(fold.operands[1])});
  return convert(module_.load(module_.type(stored), result, itemsize(stored)), stored, fold.type);
}

}  // namespace striate::codegen
