#pragma once

#include "codegen/c_printer.h"

namespace striate::codegen {

/// The helper behind `Match` on NVIDIA's GPUs. Its format arguments are the dialect's function
/// qualifier and its keyword for `asm`. It is PTX because the same steps in C compile to twice as
/// many instructions, and the hardware's `match` is slow for many distinct values.
inline constexpr std::string_view kAlikeInBit = R"({} u32 alike_in_bit(u32 x, u32 bit) {{
  u32 r;
  {} volatile("{{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0;"
                   "vote.sync.ballot.b32 %0, p, 0xffffffff; @!p not.b32 %0, %0; }}" : "=r"(r) : "r"(x), "r"(bit));
  return r;
}}
)";

/// Defines `minimum` or `maximum`. The format arguments are the function's qualifiers, the start of
/// its name, the keyword for `asm` and the comparison. A selection costs no more than the native
/// instruction, and does not lose a negation that the compiler derives.
inline constexpr std::string_view kExtreme = R"({} i32 {}imum(i32 x, i32 y) {{
  i32 r;
  {}("{{ .reg .pred p; setp.{}.s32 p, %1, %2; selp.b32 %0, %1, %2, p; }}" : "=r"(r) : "r"(x), "r"(y));
  return r;
}}
)";

/// The base of the GPU dialects, which print kernels with items. A dialect's prelude defines:
/// - `widen` and `narrow`, which convert from and to the bits of a float16;
/// - `flip32`, `flip64` and `hide32`, which invert or copy bits unseen by NVIDIA's optimiser;
/// - the functions that `quick_function` names, which have OpenCL's names.
class GpuPrinter : public CPrinter {
 public:
  using CPrinter::CPrinter;

 protected:
  /// Whether the dialect must define `flip32`, `flip64` and `hide32`.
  bool uses_flips() const;
  /// The definitions of `minimum` and `maximum` for NVIDIA's GPUs, if the kernel needs them.
  std::string extremes(std::string_view qualifiers, std::string_view assembly) const;
  /// Likewise for `divisor32` and `divisor64`, which copy a float unseen by NVIDIA's compiler.
  std::string divisors(std::string_view qualifiers, std::string_view assembly) const;
  /// The function of C's math library that an instruction stands for, or nothing.
  static std::string_view math_function(const ir::Instruction& instruction);

  /// The float32 function that takes an instruction's place under `fast_math`, or nothing.
  std::string_view quick_function(const ir::Instruction& instruction) const;
  /// The integer type on which an Atomic works, unless it adds floats.
  static DType atomic_word(const ir::Instruction& atomic);
  bool uses(ir::Code code) const { return reaches(kernel_, kernel_.body, code); }
  bool is_local(const ir::Instruction& access) const;

  /// The parameter declarations of the launch words, each after a comma.
  std::string word_parameters() const;
  /// Declares the buffers that are not passed, prints the body and closes the function. `space` is
  /// the address space of the buffers that a group shares.
  void print_body(std::string_view space);

  void print(ir::Id id) override;
  std::string expression(const ir::Instruction& instruction) const override;
  /// A call of `function` in the instruction's type, on its operands.
  std::string call(std::string_view function, const ir::Instruction& instruction) const;

  virtual std::string function_name(std::string_view function, DType type) const = 0;
  /// The call that performs an Atomic, ignoring its mask. `values` lists the expected value, if
  /// any, and the new value.
  virtual std::string atomic_call(const ir::Instruction& atomic,
                                  const std::string& values) const = 0;
  /// The type that a vector access moves, a pointer to it, and a value of it.
  virtual std::string vector_type(const ir::Instruction& access) const = 0;
  virtual std::string vector_pointer(const ir::Instruction& access) const = 0;
  virtual std::string vector_value(const ir::Instruction& access,
                                   const std::string& elements) const = 0;

 private:
  std::string atomic(const ir::Instruction& instruction) const;
  std::string quick_call(std::string_view function, const ir::Instruction& instruction) const;
  std::string hypot(const ir::Instruction& instruction) const;
};

}  // namespace striate::codegen
