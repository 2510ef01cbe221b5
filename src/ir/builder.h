#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "core/hash.h"
#include "ir/kernel.h"
#include "striate/op.h"

namespace striate::ir {

class Builder;

/// A handle to an instruction's result, valid while its builder lives. A default one is *absent*:
/// as a mask it means "always".
struct Value {
  Builder* builder = nullptr;
  Id id = kNone;

  bool present() const { return id != kNone; }
  DType type() const;
  /// A constant of this value's type.
  Value like(double constant) const;
};

/// Builds one kernel. It shares equal pure instructions and places each in the outermost block
/// where its operands exist, so callers need not hoist anything. Varying values and calls of math
/// functions are not hoisted out of an If.
class Builder {
 public:
  Builder(std::string name, int group_size);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  /// Passed buffers must be declared before local ones.
  int buffer(DType type);
  int local_buffer(DType type, std::int64_t size);
  /// For the fields that describe the whole kernel or a buffer.
  Kernel& kernel() { return kernel_; }
  /// Sets `Instruction::site` for the instructions that follow.
  void set_site(int site) { site_ = site; }
  /// Declares the next launch word.
  Value argument(DType type, bool varying = false);
  Value constant(DType type, double value);
  Value constant_bits(DType type, std::uint64_t bits);
  Value group_id(DType type);
  Value item_id(DType type);

  /// An instruction with no effect but its value.
  Value pure(Code code, DType type, std::initializer_list<Value> operands,
             std::uint64_t attribute = 0) {
    return pure(code, type, std::span(operands.begin(), operands.end()), attribute);
  }
  Value pure(Code code, DType type, std::span<const Value> operands, std::uint64_t attribute);

  /// A load from a passed buffer counts as pure, and must not follow a store to the same element,
  /// unless the kernel has `ordered_accesses`.
  Value load(int buffer, Value index, Value mask = {});
  void store(int buffer, Value index, Value value, Value mask = {});
  std::vector<Value> load_vector(int buffer, Value index, int width, Value mask);
  void store_vector(int buffer, Value index, std::span<const Value> values, Value mask);
  Value load_lanes(int buffer, Value index, Value stride, Value lane, Value mask = {});
  void store_lanes(int buffer, Value index, Value stride, Value value, Value mask = {});
  Value atomic(AtomicKind kind, int buffer, Value index, Value value, Value mask = {},
               Value expected = {});
  Value fold(FoldKind kind, int buffer, Value index, Value count, Value centre = {});

  Value shuffle_xor(Value value, int distance);
  Value shuffle_from(Value value, Value position);
  Value match(Value value, int bits);
  void barrier();
  void grid_barrier();
  void fence(Scope scope);
  Value any(Value condition);
  Value call(Value address, Value a, Value b, Value c);

  /// Declares a mutable variable. By default it is varying in a kernel with items or in a lane
  /// loop.
  Value variable(Value initial);
  Value variable(Value initial, bool varying);
  /// Declares a variable in the open block at `depth`, ahead of the blocks that are open inside it.
  Value variable_at(int depth, Value initial, bool varying);
  Value read(Value variable);
  void assign(Value variable, Value value);

  using Body = std::function<void(Value counter)>;
  void loop(Value begin, Value end, Value step, const Body& body);
  void loop(Value begin, Value end, const Body& body) { loop(begin, end, end.like(1), body); }
  void lanes(Value count, const Body& body);
  void when(Value condition, const std::function<void()>& body);

  /// Control flow for callers that cannot pass a body as a function. `end` closes the innermost
  /// block.
  Value begin_for(Value begin, Value end, Value step);
  Value begin_lanes(Value count);
  void begin_if(Value condition, bool rare = false);
  void begin_loop();
  void exit_if(Value condition);
  Value begin_block();
  void leave_if(Value block, Value condition);
  void end();
  /// The depth of the innermost open block; the kernel's body is 0.
  int depth() const { return static_cast<int>(blocks_.size()) - 1; }

  const Instruction& operator[](Value value) const { return kernel_[value.id]; }

  /// The kernel, ready for a back end: it has been through `lower` (ir/lower.h) with no options.
  Kernel finish() &&;
  /// The kernel as it was built, for a pass, or for a caller that has options for `lower`.
  Kernel release() &&;

 private:
  Value append(Instruction instruction, int depth);
  Value append_here(Instruction instruction);
  Value share(Instruction instruction);
  Value read_memory(int buffer, Instruction instruction);
  void write_memory(int buffer, Instruction instruction);
  Value open(Instruction instruction);

  Kernel kernel_;
  std::vector<int> depths_;
  struct Block {
    Id owner = kNone;
    std::vector<Id> body = {};
    /// The keys of its shared instructions.
    std::vector<Digest> shared = {};
  };
  /// The open blocks, outermost first.
  std::vector<Block> blocks_;
  int site_ = -1;
  std::unordered_map<Digest, Id, Digest::Hash> shared_;
  bool in_lanes_ = false;
};

// Arithmetic on values of one type. A double operand becomes a constant of that type.
#define STRIATE_VALUE_FUNCTION(name)                                  \
  Value name(Value a, Value b);                                       \
  inline Value name(Value a, double b) { return name(a, a.like(b)); } \
  inline Value name(double a, Value b) { return name(b.like(a), b); }
STRIATE_VALUE_FUNCTION(operator+)
STRIATE_VALUE_FUNCTION(operator-)
STRIATE_VALUE_FUNCTION(operator*)
STRIATE_VALUE_FUNCTION(operator/)
STRIATE_VALUE_FUNCTION(operator%)
STRIATE_VALUE_FUNCTION(operator&)
STRIATE_VALUE_FUNCTION(operator|)
STRIATE_VALUE_FUNCTION(operator^)
STRIATE_VALUE_FUNCTION(operator<<)
STRIATE_VALUE_FUNCTION(operator>>)
STRIATE_VALUE_FUNCTION(operator==)
STRIATE_VALUE_FUNCTION(operator!=)
STRIATE_VALUE_FUNCTION(operator<)
STRIATE_VALUE_FUNCTION(operator<=)
STRIATE_VALUE_FUNCTION(operator>)
STRIATE_VALUE_FUNCTION(operator>=)
STRIATE_VALUE_FUNCTION(min)
STRIATE_VALUE_FUNCTION(max)
#undef STRIATE_VALUE_FUNCTION

Value operator-(Value x);
/// Logical for Bool, bitwise for integers.
Value operator~(Value x);
/// An absent condition holds.
Value select(Value condition, Value if_true, Value if_false);
Value convert(Value x, DType type);
Value bitcast(Value x, DType type);
/// The conjunction of two masks, either of which may be absent.
Value both(Value a, Value b);
/// For UInt32 and UInt64.
Value popcount(Value x);

// For Float32 and Float64.
Value abs(Value x);
Value sqrt(Value x);
Value floor(Value x);
Value ceil(Value x);
Value trunc(Value x);
Value rint(Value x);
Value copysign(Value magnitude, Value sign);
Value signbit(Value x);
Value isnan(Value x);
Value isinf(Value x);
Value isfinite(Value x);
Value fma(Value a, Value b, Value c);
/// A STRIATE_MATH function.
Value math(Op op, Value x, Value y = {});

}  // namespace striate::ir
