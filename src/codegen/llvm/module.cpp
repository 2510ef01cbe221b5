#include "codegen/llvm/module.h"

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace striate::codegen {
namespace {

constexpr int kCacheLine = 64;

}  // namespace

LlvmModule::LlvmModule()
    : context_(LLVMContextCreate()),
      module_(LLVMModuleCreateWithNameInContext("striate", context_)),
      builder_(LLVMCreateBuilderInContext(context_)) {}

LlvmModule::~LlvmModule() {
  LLVMDisposeBuilder(builder_);
  LLVMDisposeModule(module_);
  LLVMContextDispose(context_);
}

std::string LlvmModule::text() const {
  char* printed = LLVMPrintModuleToString(module_);
  std::string text = printed;
  LLVMDisposeMessage(printed);
  return text;
}

LlvmType LlvmModule::type(DType dtype) const {
  switch (dtype) {
    case DType::Bool: return bits_type(1);
    case DType::Float32: return LLVMFloatTypeInContext(context_);
    case DType::Float64: return LLVMDoubleTypeInContext(context_);
    default: return bits_type(8 * itemsize(dtype));
  }
}

LlvmType LlvmModule::shaped_like(LlvmValue model, LlvmType element) {
  const LlvmType type = LLVMTypeOf(model);
  const bool is_vector = LLVMGetTypeKind(type) == LLVMVectorTypeKind;
  return is_vector ? LLVMVectorType(element, LLVMGetVectorSize(type)) : element;
}

LlvmValue LlvmModule::constant(DType dtype, std::uint64_t bits) const {
  const int width = dtype == DType::Bool ? 1 : 8 * itemsize(dtype);
  const LlvmValue pattern = LLVMConstInt(bits_type(width), bits & (UINT64_MAX >> (64 - width)), 0);
  return LLVMConstBitCast(pattern, type(dtype));
}

LlvmValue LlvmModule::integer(std::int64_t value, DType dtype) const {
  return constant(dtype, static_cast<std::uint64_t>(value));
}

LlvmValue LlvmModule::integers(int count, DType dtype,
                               const std::function<std::int64_t(int)>& element) const {
  std::vector<LlvmValue> elements(count);
  for (int i = 0; i < count; ++i) elements[i] = integer(element(i), dtype);
  return LLVMConstVector(elements.data(), count);
}

LlvmValue LlvmModule::declare(const std::string& name, LlvmType result,
                              std::vector<LlvmType> parameters) {
  if (const LlvmValue known = LLVMGetNamedFunction(module_, name.c_str())) return known;
  const LlvmValue function = LLVMAddFunction(
      module_, name.c_str(), LLVMFunctionType(result, parameters.data(), parameters.size(), 0));
  add_attribute(function, "nounwind");
  return function;
}

void LlvmModule::define(LlvmValue function, const std::function<void()>& body) {
  const LLVMBasicBlockRef outer = here();
  // The first block is for the stack slots alone.
  move_to(LLVMAppendBasicBlockInContext(context_, function, "frame"));
  const LLVMBasicBlockRef start = new_block("start");
  LLVMBuildBr(builder_, start);
  move_to(start);
  std::vector<Scratch> outer_scratch = std::exchange(scratch_, {});
  body();
  scratch_ = std::move(outer_scratch);
  if (outer != nullptr) move_to(outer);
}

void LlvmModule::attach(LlvmValue to, LLVMAttributeRef attribute) const {
  const auto whole = static_cast<LLVMAttributeIndex>(LLVMAttributeFunctionIndex);
  (LLVMIsAFunction(to) ? LLVMAddAttributeAtIndex : LLVMAddCallSiteAttribute)(to, whole, attribute);
}

void LlvmModule::add_attribute(LlvmValue to, std::string_view name, std::uint64_t value) const {
  const unsigned kind = LLVMGetEnumAttributeKindForName(name.data(), name.size());
  ensure(kind != 0, "LLVM knows an attribute");
  attach(to, LLVMCreateEnumAttribute(context_, kind, value));
}

void LlvmModule::add_attribute(LlvmValue to, std::string_view name, std::string_view value) const {
  attach(to,
         LLVMCreateStringAttribute(context_, name.data(), name.size(), value.data(), value.size()));
}

void LlvmModule::add_flag(LlvmValue instruction, std::string_view name) const {
  LLVMMetadataRef one = LLVMValueAsMetadata(integer(1, DType::Int32));
  LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(context_, name.data(), name.size()),
                  LLVMMetadataAsValue(context_, LLVMMDNodeInContext2(context_, &one, 1)));
}

/// Each set is a type of its own to LLVM's type-based alias analysis.
void LlvmModule::set_alias_set(LlvmValue access, int set) const {
  const auto node = [&](std::vector<LLVMMetadataRef> parts) {
    return LLVMMDNodeInContext2(context_, parts.data(), parts.size());
  };
  const auto text = [&](const std::string& name) {
    return LLVMMDStringInContext2(context_, name.data(), name.size());
  };
  LLVMMetadataRef offset = LLVMValueAsMetadata(integer(0));
  LLVMMetadataRef type = node({text(std::to_string(set)), node({text("sets")}), offset});
  LLVMSetMetadata(access, LLVMGetMDKindIDInContext(context_, "tbaa", 4),
                  LLVMMetadataAsValue(context_, node({type, type, offset})));
}

LlvmValue LlvmModule::call_address(LlvmValue address, std::vector<LlvmValue> arguments) {
  std::vector<LlvmType> types(arguments.size(), LLVMTypeOf(arguments[0]));
  const LlvmValue result = LLVMBuildCall2(
      builder_, LLVMFunctionType(types[0], types.data(), types.size(), 0),
      cast(LLVMIntToPtr, address, pointer_type()), arguments.data(), arguments.size(), "");
  add_attribute(result, "nounwind");
  return result;
}

LlvmValue LlvmModule::call(LlvmValue function, std::vector<LlvmValue> arguments) {
  return LLVMBuildCall2(builder_, LLVMGlobalGetValueType(function), function, arguments.data(),
                        arguments.size(), "");
}

LlvmValue LlvmModule::intrinsic(std::string_view name, std::vector<LlvmType> overloads,
                                std::vector<LlvmValue> arguments) {
  const unsigned id = LLVMLookupIntrinsicID(name.data(), name.size());
  ensure(id != 0, "LLVM knows an intrinsic");
  return call(LLVMGetIntrinsicDeclaration(module_, id, overloads.data(), overloads.size()),
              std::move(arguments));
}

LlvmValue LlvmModule::binary(LLVMOpcode opcode, LlvmValue a, LlvmValue b) {
  return LLVMBuildBinOp(builder_, opcode, a, b, "");
}
LlvmValue LlvmModule::compare(LLVMIntPredicate predicate, LlvmValue a, LlvmValue b) {
  return LLVMBuildICmp(builder_, predicate, a, b, "");
}
LlvmValue LlvmModule::compare(LLVMRealPredicate predicate, LlvmValue a, LlvmValue b) {
  return LLVMBuildFCmp(builder_, predicate, a, b, "");
}
LlvmValue LlvmModule::select(LlvmValue condition, LlvmValue a, LlvmValue b) {
  return LLVMBuildSelect(builder_, condition, a, b, "");
}
LlvmValue LlvmModule::cast(LLVMOpcode opcode, LlvmValue value, LlvmType to) {
  return LLVMBuildCast(builder_, opcode, value, to, "");
}

LlvmValue LlvmModule::splat(LlvmValue scalar, int count) {
  const LlvmValue empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), count));
  const LlvmValue first = LLVMBuildInsertElement(builder_, empty, scalar, integer(0), "");
  return LLVMBuildShuffleVector(builder_, first, empty,
                                LLVMConstNull(LLVMVectorType(bits_type(32), count)), "");
}

LlvmValue LlvmModule::extract(LlvmValue vector, int lane) {
  return LLVMBuildExtractElement(builder_, vector, integer(lane), "");
}

LlvmValue LlvmModule::shuffle(LlvmValue a, LlvmValue b, int count,
                              const std::function<int(int)>& source) {
  return LLVMBuildShuffleVector(builder_, a, b, integers(count, DType::Int32, source), "");
}

LlvmValue LlvmModule::stack_slot(LlvmType type) {
  const LLVMBasicBlockRef current = here();
  const LLVMBasicBlockRef frame = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(current));
  LLVMPositionBuilderBefore(builder_, LLVMGetBasicBlockTerminator(frame));
  const LlvmValue slot = LLVMBuildAlloca(builder_, type, "");
  move_to(current);
  return slot;
}

LlvmValue LlvmModule::scratch(DType type, int count) {
  const int bytes = count * itemsize(type);
  for (Scratch& each : scratch_) {
    if (each.bytes == bytes && !std::exchange(each.in_use, true)) return each.array;
  }
  const LlvmValue array = stack_slot(LLVMArrayType2(bits_type(8), bytes));
  LLVMSetAlignment(array, std::min(bytes & -bytes, kCacheLine));
  scratch_.push_back({array, bytes, true});
  return array;
}

void LlvmModule::release_scratch() {
  for (Scratch& each : scratch_) each.in_use = false;
}

LlvmValue LlvmModule::offset(LlvmValue pointer, LlvmType element, LlvmValue index) {
  return LLVMBuildGEP2(builder_, element, pointer, &index, 1, "");
}

LlvmValue LlvmModule::load(LlvmType type, LlvmValue pointer, int alignment) {
  const LlvmValue value = LLVMBuildLoad2(builder_, type, pointer, "");
  LLVMSetAlignment(value, alignment);
  return value;
}

LlvmValue LlvmModule::store(LlvmValue value, LlvmValue pointer, int alignment) {
  const LlvmValue instruction = LLVMBuildStore(builder_, value, pointer);
  LLVMSetAlignment(instruction, alignment);
  return instruction;
}

LLVMBasicBlockRef LlvmModule::new_block(const char* name) {
  return LLVMAppendBasicBlockInContext(context_, LLVMGetBasicBlockParent(here()), name);
}

LlvmValue LlvmModule::phi(LlvmValue a, LLVMBasicBlockRef from_a, LlvmValue b,
                          LLVMBasicBlockRef from_b) {
  const LlvmValue joined = LLVMBuildPhi(builder_, LLVMTypeOf(a), "");
  LLVMAddIncoming(joined, &a, &from_a, 1);
  LLVMAddIncoming(joined, &b, &from_b, 1);
  return joined;
}

void LlvmModule::branch(LlvmValue condition, const Action& if_true, const Action& if_false) {
  const LLVMBasicBlockRef yes = new_block("then");
  const LLVMBasicBlockRef no = if_false ? new_block("else") : nullptr;
  const LLVMBasicBlockRef end = new_block("endif");
  LLVMBuildCondBr(builder_, condition, yes, if_false ? no : end);
  move_to(yes);
  if_true();
  LLVMBuildBr(builder_, end);
  if (if_false) {
    move_to(no);
    if_false();
    LLVMBuildBr(builder_, end);
  }
  move_to(end);
}

LlvmValue LlvmModule::choose(LlvmValue condition, const Expression& if_true,
                             const Expression& if_false) {
  LlvmValue values[2] = {};
  LLVMBasicBlockRef blocks[2] = {};
  const auto side = [&](int i, const Expression& expression) {
    values[i] = expression();
    blocks[i] = here();
  };
  branch(
      condition, [&] { side(0, if_true); }, [&] { side(1, if_false); });
  return phi(values[0], blocks[0], values[1], blocks[1]);
}

LlvmValue LlvmModule::loop(LlvmValue first, const std::function<LlvmValue(LlvmValue)>& test,
                           const std::function<LlvmValue(LlvmValue)>& body) {
  // The test stands before the loop and at its end, which is the form that LLVM's passes expect.
  const LlvmValue enters = test(first);
  LLVMBasicBlockRef before = here();
  const LLVMBasicBlockRef top = new_block("loop");
  const LLVMBasicBlockRef end = new_block("endloop");
  LLVMBuildCondBr(builder_, enters, top, end);

  move_to(top);
  const LlvmValue current = LLVMBuildPhi(builder_, LLVMTypeOf(first), "");
  LlvmValue next = body(current);
  const LlvmValue repeats = test(next);
  LLVMBasicBlockRef bottom = here();
  LLVMAddIncoming(current, &first, &before, 1);
  LLVMAddIncoming(current, &next, &bottom, 1);
  LLVMBuildCondBr(builder_, repeats, top, end);

  move_to(end);
  return phi(first, before, next, bottom);
}

LlvmValue LlvmModule::likely(LlvmValue condition, bool outcome) {
  return intrinsic("llvm.expect", {bits_type(1)},
                   {condition, constant(DType::Bool, outcome ? 1 : 0)});
}

}  // namespace striate::codegen
