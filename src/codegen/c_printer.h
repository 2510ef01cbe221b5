#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "ir/kernel.h"

namespace striate::codegen {

/// Prints scalar instructions and control flow as C. A subclass for each dialect adds what its
/// language spells differently. A printer serves one kernel, which must outlive it.
class CPrinter {
 public:
  explicit CPrinter(const ir::Kernel& kernel) : kernel_(kernel) {}
  virtual ~CPrinter() = default;

 protected:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_.append(2 * indent_, ' ');
    text_ += fmt::format(format, std::forward<Args>(args)...);
    text_ += '\n';
  }
  template <class... Args>
  void open(fmt::format_string<Args...> format, Args&&... args) {
    line("{} {{", fmt::format(format, std::forward<Args>(args)...));
    ++indent_;
  }
  void close() {
    --indent_;
    line("}}");
  }

  /// The short name that `print_types` gives a type, such as "f32".
  static std::string_view type_name(DType type);
  void print_types(std::string_view boolean);
  /// The C operator of a binary code, or an empty string.
  static std::string_view symbol(ir::Code code);
  /// The function of C's library that implements a code on floats, if there is one.
  static std::string_view library_function(ir::Code code);

  std::string name(std::int64_t id) const;
  std::string operand(const ir::Instruction& instruction, int i) const {
    return name(instruction.operands[i]);
  }
  DType operand_type(const ir::Instruction& instruction, int i = 0) const {
    return kernel_[instruction.operands[i]].type;
  }
  /// The element that a memory instruction's index selects.
  std::string element(const ir::Instruction& instruction) const;
  /// "if (mask) " for a memory instruction that has one.
  std::string guard(const ir::Instruction& instruction) const;

  void print_block(const std::vector<ir::Id>& block);
  virtual void print(ir::Id id);
  virtual std::string expression(const ir::Instruction& instruction) const;
  virtual std::string reinterpret(const std::string& value, DType from, DType to) const = 0;

  const ir::Kernel& kernel_;
  std::string text_;

 private:
  std::string literal(const ir::Instruction& instruction) const;

  std::size_t indent_ = 0;
};

}  // namespace striate::codegen
