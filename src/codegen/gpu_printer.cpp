#include "codegen/gpu_printer.h"

#include "striate/op.h"

namespace striate::codegen {

using ir::Code;

namespace {

constexpr std::string_view kDivisor =
    R"({0} f{1} divisor{1}(f{1} x) {{ f{1} r; {2}("mov.f{1} %0, %1;" : "={3}"(r) : "{3}"(x)); return r; }}
)";

/// The integer that an instruction negates, however that is spelled, or `kNone`.
ir::Id negated(const ir::Kernel& kernel, const ir::Instruction& instruction) {
  if (!is_integer(instruction.type)) return ir::kNone;
  const auto& operands = instruction.operands;
  const auto is = [&](int i, std::int64_t number) {
    const ir::Instruction& x = kernel[operands[i]];
    const auto difference = static_cast<std::uint64_t>(x.attribute ^ number);
    return x.code == Code::Constant && difference << (64 - 8 * itemsize(x.type)) == 0;
  };
  switch (instruction.code) {
    case Code::Neg: return operands[0];
    case Code::Sub: return is(0, 0) ? operands[1] : ir::kNone;
    case Code::Mul: return is(0, -1) ? operands[1] : is(1, -1) ? operands[0] : ir::kNone;
    default: return ir::kNone;
  }
}

/// Whether a compiler might derive a 16-bit negation from an instruction, as in `a - (a + b)`.
bool may_negate_short(const ir::Instruction& instruction) {
  constexpr std::array codes{Code::Add, Code::Sub, Code::Mul, Code::Not, Code::Xor, Code::Convert};
  return is_integer(instruction.type) && itemsize(instruction.type) == 2 &&
         std::ranges::count(codes, instruction.code) > 0;
}

bool is_narrow_extreme(const ir::Instruction& instruction) {
  return (instruction.code == Code::Min || instruction.code == Code::Max) &&
         is_signed(instruction.type) && itemsize(instruction.type) <= 4;
}

/// NVIDIA's compiler leaves a constant divided by zero unfolded, and then assumes that values
/// computed from the quotient equal themselves, though they may be NaN. So the compiler must not
/// learn that a divisor is zero.
bool may_divide_by_zero(const ir::Kernel& kernel, const ir::Instruction& instruction) {
  if (instruction.code != Code::Div || !is_float(instruction.type)) return false;
  const ir::Instruction& divisor = kernel[instruction.operands[1]];
  const std::uint64_t sign = std::uint64_t{1} << (8 * itemsize(divisor.type) - 1);
  return divisor.code != Code::Constant || (divisor.attribute & (sign - 1)) == 0;
}

}  // namespace

std::string GpuPrinter::extremes(std::string_view qualifiers, std::string_view assembly) const {
  if (std::ranges::none_of(kernel_.instructions, is_narrow_extreme)) return {};
  return fmt::format(kExtreme, qualifiers, "min", assembly, "lt") +
         fmt::format(kExtreme, qualifiers, "max", assembly, "gt");
}

std::string GpuPrinter::divisors(std::string_view qualifiers, std::string_view assembly) const {
  std::string text;
  for (const DType type : {DType::Float32, DType::Float64}) {
    const auto needs_it = [&](const ir::Instruction& each) {
      return each.type == type && may_divide_by_zero(kernel_, each);
    };
    if (!reaches(kernel_, kernel_.body, needs_it)) continue;
    text += fmt::format(kDivisor, qualifiers, 8 * itemsize(type), assembly,
                        type == DType::Float32 ? 'f' : 'd');
  }
  return text;
}

bool GpuPrinter::uses_flips() const {
  return std::ranges::any_of(kernel_.instructions, [&](const ir::Instruction& instruction) {
    return negated(kernel_, instruction) != ir::kNone || may_negate_short(instruction);
  });
}

std::string_view GpuPrinter::math_function(const ir::Instruction& instruction) {
  if (instruction.code == Code::Math) return striate::name(static_cast<Op>(instruction.attribute));
  return library_function(instruction.code);
}

std::string_view GpuPrinter::quick_function(const ir::Instruction& instruction) const {
  if (!kernel_.fast_math || instruction.type != DType::Float32) return {};
  if (instruction.code == Code::Sqrt) return "native_sqrt";
  if (instruction.code == Code::Div) {
    return kernel_[instruction.operands[1]].code == Code::Sqrt ? "native_rsqrt" : "native_divide";
  }
  if (instruction.code != Code::Math) return {};
  switch (static_cast<Op>(instruction.attribute)) {
    case Op::Exp: return "native_exp";
    case Op::Log: return "native_log";
    case Op::Sin: return "native_sin";
    case Op::Cos: return "native_cos";
    case Op::Pow: return "native_powr";
    default: return {};
  }
}

DType GpuPrinter::atomic_word(const ir::Instruction& atomic) {
  const bool orders = atomic.atomic == ir::AtomicKind::Min || atomic.atomic == ir::AtomicKind::Max;
  return orders ? atomic.type : unsigned_type(itemsize(atomic.type));
}

bool GpuPrinter::is_local(const ir::Instruction& access) const {
  return kernel_.buffers[access.attribute].local_size > 0;
}

std::string GpuPrinter::word_parameters() const {
  std::string parameters;
  for (std::size_t i = 0; i < kernel_.arguments.size(); ++i) {
    parameters += fmt::format(", {} a{}", type_name(kernel_.arguments[i]), i);
  }
  return parameters;
}

void GpuPrinter::print_body(std::string_view space) {
  for (std::size_t i = kernel_.passed_buffers; i < kernel_.buffers.size(); ++i) {
    const ir::Buffer& buffer = kernel_.buffers[i];
    line("{}{} p{}[{}];", buffer.per_item ? "" : fmt::format("{} ", space), type_name(buffer.type),
         i, buffer.local_size);
  }
  print_block(kernel_.body);
  close();
}

void GpuPrinter::print(ir::Id id) {
  const ir::Instruction& instruction = kernel_[id];
  switch (instruction.code) {
    case Code::LoadVector:
      line("{} {} = {};", vector_type(instruction), name(id), vector_value(instruction, "0"));
      return line("{}{} = *(const {})&{};", guard(instruction), name(id),
                  vector_pointer(instruction), element(instruction));
    case Code::StoreVector: {
      std::string values = operand(instruction, 2);
      for (int i = 1; i < instruction.width; ++i) values += ", " + operand(instruction, 2 + i);
      return line("{}*({})&{} = {};", guard(instruction), vector_pointer(instruction),
                  element(instruction), vector_value(instruction, values));
    }
    case Code::For:
      // The schedules unroll where that pays; more would only cost compile time.
      if (!kernel_.may_unroll) line("#pragma unroll 1");
      return CPrinter::print(id);
    default: return CPrinter::print(id);
  }
}

std::string GpuPrinter::expression(const ir::Instruction& instruction) const {
  // Each item branches on its own.
  if (instruction.code == Code::Any) return operand(instruction, 0);
  if (instruction.code == Code::Atomic) return atomic(instruction);
  if (instruction.code == Code::Match) {
    std::string lanes;
    for (std::uint64_t bit = 0; bit < instruction.attribute; ++bit)
      lanes += fmt::format("{}alike_in_bit({}, {})", bit > 0 ? " & " : "", operand(instruction, 0),
                           1 << bit);
    return lanes;
  }
  // NVIDIA's assembler (13.0) must not see an integer's negation. It drops the sign in a minimum or
  // maximum of three, miscounts a loop that ends at one, and does not wrap one of 16 bits.
  if (const ir::Id x = negated(kernel_, instruction); x != ir::kNone)
    return fmt::format("flip{}({}) + 1", itemsize(instruction.type) == 8 ? 64 : 32, name(x));
  // Two flips would do too, but the assembler can crash on them.
  if (may_negate_short(instruction))
    return fmt::format("hide32({})", CPrinter::expression(instruction));
  if (is_narrow_extreme(instruction)) {
    return fmt::format("{}imum({}, {})", instruction.code == Code::Min ? "min" : "max",
                       operand(instruction, 0), operand(instruction, 1));
  }
  if (const std::string_view quick = quick_function(instruction); !quick.empty()) {
    return quick_call(quick, instruction);
  }
  if (may_divide_by_zero(kernel_, instruction)) {
    return fmt::format("{} / divisor{}({})", operand(instruction, 0),
                       8 * itemsize(instruction.type), operand(instruction, 1));
  }
  const std::string_view function = math_function(instruction);
  if (function == "hypot" && instruction.type == DType::Float64) return hypot(instruction);
  if (!function.empty()) return call(function, instruction);
  if (instruction.code == Code::Convert) {
    const std::string x = operand(instruction, 0);
    if (instruction.type == DType::Float16) return fmt::format("narrow({})", x);
    if (operand_type(instruction) == DType::Float16) return fmt::format("widen({})", x);
  }
  return CPrinter::expression(instruction);
}

std::string GpuPrinter::call(std::string_view function, const ir::Instruction& instruction) const {
  std::string operands = operand(instruction, 0);
  for (int i = 1; i < instruction.operands.size(); ++i) operands += ", " + operand(instruction, i);
  return fmt::format("{}({})", function_name(function, instruction.type), operands);
}

std::string GpuPrinter::quick_call(std::string_view function,
                                   const ir::Instruction& instruction) const {
  const std::string x = operand(instruction, 0);
  if (instruction.operands.size() == 1) return fmt::format("{}({})", function, x);
  if (function == "native_rsqrt") {
    return fmt::format("{} * {}({})", x, function, operand(kernel_[instruction.operands[1]], 0));
  }
  std::string quick = fmt::format("{}({}, {})", function, x, operand(instruction, 1));
  if (function != "native_powr") return quick;
  // The quick power takes the logarithm of the base, which must therefore be positive.
  return fmt::format("{} > 0 ? {} : {}", x, quick, call("pow", instruction));
}

std::string GpuPrinter::atomic(const ir::Instruction& instruction) const {
  const DType type = instruction.type;
  const DType word = atomic_word(instruction);
  const bool as_bits = is_float(type) && instruction.atomic != ir::AtomicKind::Add;
  const auto x = [&](int i) {
    return as_bits ? reinterpret(operand(instruction, i), type, word) : operand(instruction, i);
  };
  const bool compares = instruction.atomic == ir::AtomicKind::CompareExchange;
  std::string old = atomic_call(instruction, compares ? x(3) + ", " + x(2) : x(2));
  if (as_bits) old = reinterpret(old, word, type);
  if (instruction.operands[1] == ir::kNone) return old;
  return fmt::format("{} ? {} : 0", operand(instruction, 1), old);
}

/// NVIDIA's `hypot` overflows for the largest double and a tiny one. A side that is 2^27 times
/// shorter than the other cannot change the rounded result.
std::string GpuPrinter::hypot(const ir::Instruction& instruction) const {
  return fmt::format("{0} * 0x1p27 < {1} ? {1} : {1} * 0x1p27 < {0} ? {0} : {2}",
                     fmt::format("fabs({})", operand(instruction, 0)),
                     fmt::format("fabs({})", operand(instruction, 1)), call("hypot", instruction));
}

}  // namespace striate::codegen
