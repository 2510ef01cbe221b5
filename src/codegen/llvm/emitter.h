#pragma once

#include "codegen/llvm/compiler.h"
#include "codegen/llvm/lane_shape.h"
#include "codegen/llvm/module.h"

namespace striate::codegen {

/// Translates a kernel with lane loops into a function of an LLVM module.
///
/// A uniform value becomes a scalar, and a varying one becomes a few vectors, whose instructions
/// are interleaved to hide latency. The function computes the same bits as the interpreter: no
/// instruction has fast-math flags, and math functions and folds are calls of the interpreter's
/// own.
class Emitter {
 public:
  Emitter(const ir::Kernel& kernel, const Processor& processor, LlvmModule& module)
      : kernel_(kernel),
        processor_(processor),
        module_(module),
        values_(kernel.instructions.size()) {}

  /// Defines `kEntryPoint`, and returns the functions that it calls.
  std::vector<Import> emit() &&;

 private:
  /// The vectors that hold a value for all the lanes that run together, in order. Each has
  /// `shape_.lanes` elements. A uniform value has one scalar.
  using Parts = std::vector<LlvmValue>;

  // emitter.cpp: control flow and variables.
  void set_target(LlvmValue function);
  void emit(const std::vector<ir::Id>& block);
  Parts emit(ir::Id id);
  void emit_lanes(ir::Id id);
  void emit_for(ir::Id id);
  void emit_loop(const ir::Instruction& loop);
  void emit_if(const ir::Instruction& branch);
  void emit_block(ir::Id id);
  void jump_if(LlvmValue condition, LLVMBasicBlockRef target);
  LlvmType variable_type(const ir::Instruction& variable) const;
  void assign(std::int64_t variable, std::int64_t value);
  Parts read(std::int64_t variable);

  int width() const { return copies_ * shape_.lanes; }
  LlvmType vector_type(DType type) const;
  DType type_of(std::int64_t id) const { return kernel_[id].type; }
  LlvmValue scalar(std::int64_t id) const { return values_[id][0]; }
  /// A value as vectors, even if it is uniform.
  Parts parts(std::int64_t id);
  /// Vectors for a varying instruction, and one scalar for a uniform one.
  Parts operand(const ir::Instruction& instruction, int i);
  Parts each_part(const std::function<LlvmValue(int part)>& function) const;
  /// The numbers of the lanes that run together.
  Parts lane_numbers(DType type);

  // arithmetic.cpp. These take scalars or vectors alike.
  Parts emit_arithmetic(const ir::Instruction& instruction);
  LlvmValue arithmetic(const ir::Instruction& instruction, const Parts& operands);
  LlvmValue divide(const ir::Instruction& instruction, LlvmValue a, LlvmValue b);
  LlvmValue compare(ir::Code code, DType type, LlvmValue a, LlvmValue b);
  LlvmValue extreme(const ir::Instruction& instruction, LlvmValue a, LlvmValue b);
  LlvmValue overflows(const ir::Instruction& test);
  LlvmValue convert(LlvmValue value, DType from, DType to);

  // calls.cpp: the functions of the library that the kernel calls.
  bool is_call(const ir::Instruction& instruction) const;
  LlvmValue import(ir::Id id, Import::Form form);
  Parts emit_call(ir::Id id);
  Parts call_block(ir::Id id, const std::vector<Parts>& operands, int count);
  LlvmValue call_scalar(ir::Id id);
  LlvmValue emit_fold(ir::Id id);
  LlvmValue call_address(const ir::Instruction& call);

  // masks.cpp: which lanes are active, and work that goes lane by lane.
  /// Between a vector of bits, which LLVM's comparisons give, and a varying Bool as it is kept.
  LlvmValue to_mask(LlvmValue condition);
  LlvmValue to_condition(LlvmValue mask);
  /// Null if all the lanes are sure to be active.
  LlvmValue active(std::int64_t mask, int part);
  /// An integer with a bit for each active lane, or null likewise.
  LlvmValue active_bits(std::int64_t mask);
  LlvmValue bits_of(LlvmValue mask);
  LlvmValue is_full(LlvmValue bits);
  LlvmValue any(std::int64_t condition);
  /// Copies a value to an array of its lanes, which lasts until the next instruction is emitted.
  LlvmValue spill(const Parts& value, DType type);
  Parts reload(LlvmValue array, LlvmType part_type, DType type, int count);
  /// A function that gives a value in a lane whose number is known only at run time.
  std::function<LlvmValue(LlvmValue lane)> lane_reader(std::int64_t id);
  /// Runs the body for each set bit in turn, or for all `count` lanes if `bits` is null.
  void for_each_lane(LlvmValue bits, int count, const std::function<void(LlvmValue lane)>& body);

  // memory.cpp. A lane that is masked off or past the count touches no memory, since its address
  // may be out of bounds.
  /// Where the lanes of one vector load or store.
  struct Places {
    DType type;
    /// The address of a lane whose number is an Int64.
    std::function<LlvmValue(LlvmValue lane)> address;
    /// The vector of all their addresses.
    std::function<LlvmValue()> addresses;
    /// The elements from one lane to the next, or 0 if that is not a constant.
    std::int64_t stride = 0;
  };
  bool is_passed(const ir::Instruction& access) const {
    return static_cast<int>(access.attribute) < kernel_.passed_buffers;
  }
  LlvmValue with_alias_set(const ir::Instruction& access, LlvmValue emitted);
  LlvmValue element(const ir::Instruction& access, LlvmValue index);
  /// A uniform integer as an Int64.
  LlvmValue index(std::int64_t id, int depth = 0);
  Places strided_places(const ir::Instruction& access, int part);
  Places indexed_places(const ir::Instruction& access, LlvmValue indices);
  LlvmValue load_all(const Places& places);
  LlvmValue load(const Places& places, LlvmValue mask);
  void store_all(const Places& places, LlvmValue value);
  void store_spread(const Places& places, LlvmValue value, LlvmValue mask);
  void store(const Places& places, LlvmValue value, LlvmValue mask);
  LlvmValue load_one(const ir::Instruction& access, LlvmValue condition);
  Parts emit_load(const ir::Instruction& access);
  void emit_store(const ir::Instruction& access);
  Parts emit_load_lanes(const ir::Instruction& access);
  void emit_store_lanes(const ir::Instruction& access);
  LlvmValue step_between_groups(std::int64_t id, int depth = 0);
  void emit_prefetches(const ir::Instruction& access);

  // atomics.cpp
  Parts emit_atomic(ir::Id id);
  LlvmValue atomic_update(const ir::Instruction& atomic, LlvmValue old, LlvmValue value,
                          LlvmValue expected);
  void transact(const ir::Instruction& atomic, LlvmValue address,
                const std::function<LlvmValue(LlvmValue old)>& change);

  const ir::Kernel& kernel_;
  const Processor& processor_;
  LlvmModule& module_;
  std::vector<Import> imports_;
  /// By id. Those of a variable are its stack slots.
  std::vector<Parts> values_;
  std::vector<LlvmValue> buffers_;
  std::vector<LlvmValue> arguments_;
  LlvmValue group_ = nullptr;
  /// How many For loops enclose the instruction that is being emitted.
  int open_loops_ = 0;

  // The lane loop that is being emitted.
  LaneShape shape_;
  int copies_ = 0;
  /// The number of the first of the lanes that run together, as an Int64.
  LlvmValue first_lane_ = nullptr;
  /// In the loop over the last lanes: the mask of those within the count. Otherwise null.
  LlvmValue live_ = nullptr;
};

}  // namespace striate::codegen
