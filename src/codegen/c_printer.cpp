#include "codegen/c_printer.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "codegen/printer.h"
#include "core/error.h"

namespace striate::codegen {

using ir::Code;

bool uses_float64(const ir::Kernel& kernel) {
  const auto is_double = [](const ir::Instruction& each) { return each.type == DType::Float64; };
  return std::ranges::count(kernel.arguments, DType::Float64) > 0 ||
         std::ranges::count(kernel.buffers, DType::Float64, &ir::Buffer::type) > 0 ||
         reaches(kernel, kernel.body, is_double);
}

std::string_view CPrinter::type_name(DType type) {
  switch (type) {
    case DType::Bool: return "b1";
    case DType::Int8: return "i8";
    case DType::Int16: return "i16";
    case DType::Int32: return "i32";
    case DType::Int64: return "i64";
    case DType::UInt8: return "u8";
    case DType::UInt16: return "u16";
    case DType::UInt32: return "u32";
    case DType::UInt64: return "u64";
    case DType::Float16: return "f16";
    case DType::Float32: return "f32";
    case DType::Float64: return "f64";
    case DType::Complex64:
    case DType::Complex128: break;
  }
  return {};
}

void CPrinter::print_types(std::string_view boolean) {
  line("typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;");
  line("typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;");
  line("typedef unsigned long u64; typedef {} b1;", boolean);
  line("typedef unsigned short f16; typedef float f32;");
  if (uses_float64(kernel_)) line("typedef double f64;");
}

std::string_view CPrinter::symbol(Code code) {
  switch (code) {
    case Code::Add: return "+";
    case Code::Sub: return "-";
    case Code::Mul: return "*";
    case Code::Div: return "/";
    case Code::Rem: return "%";
    case Code::And: return "&";
    case Code::Or: return "|";
    case Code::Xor: return "^";
    case Code::Shl: return "<<";
    case Code::Shr: return ">>";
    case Code::Equal: return "==";
    case Code::NotEqual: return "!=";
    case Code::Less: return "<";
    case Code::LessEqual: return "<=";
    default: return {};
  }
}

std::string_view CPrinter::library_function(Code code) {
  switch (code) {
    case Code::Abs: return "fabs";
    case Code::Sqrt: return "sqrt";
    case Code::Floor: return "floor";
    case Code::Ceil: return "ceil";
    case Code::Trunc: return "trunc";
    case Code::Rint: return "rint";
    case Code::Fma: return "fma";
    default: return {};
  }
}

std::string CPrinter::literal(const ir::Instruction& instruction) const {
  const DType type = instruction.type;
  const std::uint64_t bits = instruction.attribute;
  if (!is_float(type)) {
    if (type == DType::Int32 && bits <= INT32_MAX) return std::to_string(bits);
    return fmt::format("({}){}{}", type_name(type), bits, bits > INT32_MAX ? "ul" : "");
  }
  const bool single = type == DType::Float32;
  const double value =
      single ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
  if (std::isfinite(value)) return fmt::format("({:#}{})", value, single ? "f" : "");
  return reinterpret(fmt::format("{:#x}u", bits), unsigned_type(itemsize(type)), type);
}

std::string CPrinter::name(std::int64_t id) const {
  const ir::Instruction& instruction = kernel_[id];
  if (instruction.code == Code::Constant) return literal(instruction);
  if (instruction.code == Code::Argument) return fmt::format("a{}", instruction.attribute);
  return fmt::format("v{}", id);
}

std::string CPrinter::element(const ir::Instruction& instruction) const {
  return fmt::format("p{}[{}]", instruction.attribute, operand(instruction, 0));
}

std::string CPrinter::guard(const ir::Instruction& instruction) const {
  return instruction.operands[1] == ir::kNone ? ""
                                              : fmt::format("if ({}) ", operand(instruction, 1));
}

void CPrinter::print_block(const std::vector<ir::Id>& block) {
  for (const ir::Id id : block) print(id);
}

void CPrinter::print(ir::Id id) {
  const ir::Instruction& instruction = kernel_[id];
  const std::string_view type = type_name(instruction.type);
  const auto x = [&](int i) { return operand(instruction, i); };
  switch (instruction.code) {
    case Code::Constant:
    case Code::Argument: return;
    case Code::Store: return line("{}{} = {};", guard(instruction), element(instruction), x(2));
    case Code::Variable: return line("{} {} = {};", type, name(id), x(0));
    case Code::Assign: return line("{} = {};", x(0), x(1));
    case Code::For:
      open("for ({0} {1} = {2}; {1} < {3}; {1} += {4})", type, name(id), x(0), x(1), x(2));
      print_block(instruction.body);
      return close();
    case Code::If:
      open("if ({})", x(0));
      print_block(instruction.body);
      return close();
    case Code::Loop:
      open("for (;;)");
      print_block(instruction.body);
      return close();
    case Code::Exit: return line("if ({}) break;", x(0));
    default: return line("const {} {} = {};", type, name(id), expression(instruction));
  }
}

std::string CPrinter::expression(const ir::Instruction& instruction) const {
  const auto x = [&](int i) { return operand(instruction, i); };
  const DType type = instruction.type;
  // Signed overflow is undefined in C, and narrow types are promoted to signed ones.
  const bool wraps = is_integer(type) && instruction.attribute != ir::kNoWrap;
  const std::string_view wrap = !wraps ? "" : itemsize(type) == 8 ? "(u64)" : "(u32)";
  switch (instruction.code) {
    case Code::Add:
    case Code::Sub:
    case Code::Mul:
    case Code::Shl: return fmt::format("{}{} {} {}", wrap, x(0), symbol(instruction.code), x(1));
    case Code::Neg: return fmt::format("-{}{}", wrap, x(0));
    case Code::Not: return (type == DType::Bool ? "!" : "~") + x(0);
    case Code::Min: return fmt::format("{0} < {1} ? {0} : {1}", x(0), x(1));
    case Code::Max: return fmt::format("{0} > {1} ? {0} : {1}", x(0), x(1));
    case Code::Select: return fmt::format("{} ? {} : {}", x(0), x(1), x(2));
    case Code::Convert: return fmt::format("({}){}", type_name(type), x(0));
    case Code::Bitcast: {
      const DType from = operand_type(instruction);
      // A Float16 is held as its bits, so C needs only a cast for it.
      const auto is_c_float = [](DType each) { return is_float(each) && each != DType::Float16; };
      if (is_c_float(from) || is_c_float(type)) return reinterpret(x(0), from, type);
      return fmt::format("({}){}", type_name(type), x(0));
    }
    case Code::Read: return x(0);
    case Code::Load:
      if (instruction.operands[1] == ir::kNone) return element(instruction);
      return fmt::format("{} ? {} : 0", x(1), element(instruction));
    default:
      ensure(!symbol(instruction.code).empty(), "the dialect can print every instruction");
      return fmt::format("{} {} {}", x(0), symbol(instruction.code), x(1));
  }
}

}  // namespace striate::codegen
