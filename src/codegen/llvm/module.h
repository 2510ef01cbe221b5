#pragma once

#include <llvm-c/Core.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "striate/dtype.h"

// The generator uses LLVM's C interface, which is stable between versions and quick to compile.
namespace striate::codegen {

using LlvmValue = LLVMValueRef;
using LlvmType = LLVMTypeRef;

/// An LLVM module under construction, with the idioms that take LLVM's builder several calls.
///
/// Each has a context of its own, so that all its memory is freed with it. Instructions are added
/// at the builder's position.
class LlvmModule {
 public:
  LlvmModule();
  ~LlvmModule();
  LlvmModule(const LlvmModule&) = delete;
  LlvmModule& operator=(const LlvmModule&) = delete;

  LLVMModuleRef get() const { return module_; }
  LLVMBuilderRef builder() const { return builder_; }
  std::string text() const;

  /// A Bool is one bit, and a Float16 is the integer of its bits.
  LlvmType type(DType dtype) const;
  LlvmType bits_type(int bits) const { return LLVMIntTypeInContext(context_, bits); }
  LlvmType pointer_type() const { return LLVMPointerTypeInContext(context_, 0); }
  LlvmType void_type() const { return LLVMVoidTypeInContext(context_); }
  /// `element`, or a vector of those if `model` is a vector.
  static LlvmType shaped_like(LlvmValue model, LlvmType element);

  LlvmValue constant(DType dtype, std::uint64_t bits) const;
  LlvmValue integer(std::int64_t value, DType dtype = DType::Int64) const;
  /// The vector of `element(0)`, `element(1)` and so on.
  LlvmValue integers(int count, DType dtype, const std::function<std::int64_t(int)>& element) const;

  /// Returns the function of this name if there is one already.
  LlvmValue declare(const std::string& name, LlvmType result, std::vector<LlvmType> parameters);
  /// Writes a function's body. The builder then returns to where it was.
  void define(LlvmValue function, const std::function<void()>& body);
  /// To a function or a call. The first is for the attributes that LLVM knows by number.
  void add_attribute(LlvmValue to, std::string_view name, std::uint64_t value = 0) const;
  void add_attribute(LlvmValue to, std::string_view name, std::string_view value) const;
  /// Attaches a node that holds the integer 1, as `nontemporal` needs.
  void add_flag(LlvmValue instruction, std::string_view name) const;

  /// Promises that a load or store reaches no byte that one of another set does.
  void set_alias_set(LlvmValue access, int set) const;

  LlvmValue call(LlvmValue function, std::vector<LlvmValue> arguments);
  /// Calls the function at an address that is an integer. It returns its first argument's type.
  LlvmValue call_address(LlvmValue address, std::vector<LlvmValue> arguments);
  /// `overloads` are the types that are part of the intrinsic's name.
  LlvmValue intrinsic(std::string_view name, std::vector<LlvmType> overloads,
                      std::vector<LlvmValue> arguments);
  LlvmValue binary(LLVMOpcode opcode, LlvmValue a, LlvmValue b);
  LlvmValue compare(LLVMIntPredicate predicate, LlvmValue a, LlvmValue b);
  LlvmValue compare(LLVMRealPredicate predicate, LlvmValue a, LlvmValue b);
  LlvmValue select(LlvmValue condition, LlvmValue a, LlvmValue b);
  LlvmValue cast(LLVMOpcode opcode, LlvmValue value, LlvmType to);

  LlvmValue splat(LlvmValue scalar, int count);
  LlvmValue extract(LlvmValue vector, int lane);
  /// Lane `i` of the result is lane `source(i)` of `a` and `b` side by side.
  LlvmValue shuffle(LlvmValue a, LlvmValue b, int count, const std::function<int(int)>& source);

  /// Memory for one value, in the current function's frame.
  LlvmValue stack_slot(LlvmType type);
  /// An array in that frame, which is the caller's until `release_scratch`. Reusing these keeps the
  /// frame of a long kernel small.
  LlvmValue scratch(DType type, int count);
  void release_scratch();
  LlvmValue offset(LlvmValue pointer, LlvmType element, LlvmValue index);
  LlvmValue load(LlvmType type, LlvmValue pointer, int alignment);
  LlvmValue store(LlvmValue value, LlvmValue pointer, int alignment);

  using Action = std::function<void()>;
  using Expression = std::function<LlvmValue()>;
  LLVMBasicBlockRef new_block(const char* name);
  void move_to(LLVMBasicBlockRef block) { LLVMPositionBuilderAtEnd(builder_, block); }
  void branch(LlvmValue condition, const Action& if_true, const Action& if_false = {});
  LlvmValue choose(LlvmValue condition, const Expression& if_true, const Expression& if_false);
  /// `for (x = first; test(x); x = body(x))`. Returns the `x` that failed the test.
  LlvmValue loop(LlvmValue first, const std::function<LlvmValue(LlvmValue)>& test,
                 const std::function<LlvmValue(LlvmValue)>& body);
  /// Tells the code generator to lay out the code for the usual outcome of a condition.
  LlvmValue likely(LlvmValue condition, bool outcome = true);

 private:
  LLVMBasicBlockRef here() const { return LLVMGetInsertBlock(builder_); }
  LlvmValue phi(LlvmValue a, LLVMBasicBlockRef from_a, LlvmValue b, LLVMBasicBlockRef from_b);
  void attach(LlvmValue to, LLVMAttributeRef attribute) const;

  LLVMContextRef context_;
  LLVMModuleRef module_;
  LLVMBuilderRef builder_;

  struct Scratch {
    LlvmValue array;
    int bytes;
    bool in_use;
  };
  /// The arrays of the function that is being defined.
  std::vector<Scratch> scratch_;
};

}  // namespace striate::codegen
