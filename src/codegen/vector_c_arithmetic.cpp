// Arithmetic, conversions and votes on vectors.

#include "codegen/vector_c_printer.h"
#include "ir/traits.h"

namespace striate::codegen {

using ir::Code;

VectorPrinter::Parts VectorPrinter::vector_expression(const ir::Instruction& instruction) {
  const DType type = instruction.type;
  const DType from = operand_type(instruction);
  if (instruction.code == Code::Convert) {
    if (kernel_[instruction.operands[0]].code == Code::Lanes && type == DType::Int64) {
      return lane_numbers(type);
    }
    if (std::optional<Parts> half = product_half(instruction)) return *half;
    return convert(parts(instruction.operands[0]), from, type);
  }

  std::vector<Parts> operands;
  for (const std::int64_t id : instruction.operands) operands.push_back(parts(id));
  if (instruction.code == Code::Select && type != DType::Bool) {
    operands[0] = convert(operands[0], shape_.mask_type, signed_type(itemsize(type)));
  }
  Parts result = each(std::ssize(operands[0]), [&](int part) {
    const auto pick = [&](int i) { return operands[i][part]; };
    return same_type_expression(instruction, each(std::ssize(operands), pick));
  });
  const bool compares = traits(instruction.code).category == ir::Category::Comparison;
  if (!compares || from == DType::Bool) return result;
  return convert(result, signed_type(itemsize(from)), shape_.mask_type);
}

/// For one vector of each operand. A comparison gives, and Select takes, a mask as wide as those.
std::string VectorPrinter::same_type_expression(const ir::Instruction& instruction,
                                                const Parts& operands) {
  const Code code = instruction.code;
  const DType type = instruction.type;
  const std::string& x = operands[0];
  switch (code) {
    case Code::Read: return x;
    case Code::Neg: return "-" + x;
    case Code::Not: return "~" + x;
    case Code::Min:
    case Code::Max: return extreme(instruction, x, operands[1]);
    case Code::Abs:
      return fmt::format("({})(({}){} & {:#x})", vector(type), vector(signed_type(itemsize(type))),
                         x, INT64_MAX >> (64 - 8 * itemsize(type)));
    case Code::Select: return blend(x, operands[1], operands[2], type);
    case Code::Bitcast: return fmt::format("({}){}", vector(type), x);
    default: break;
  }
  if (traits(code).domain == ir::Domain::Floats)
    return fmt::format("{}({})", float_instruction(code, type), join(operands));
  std::string result = fmt::format("{} {} {}", x, symbol(code), operands[1]);
  if (traits(code).category != ir::Category::Comparison) return result;
  const DType compared = operand_type(instruction);
  if (compared != DType::Bool) {
    return fmt::format("({})({})", vector(signed_type(itemsize(compared))), result);
  }
  // True is -1 in a mask, so the order is reversed.
  return fmt::format("({})({} {} {})", vector(type), operands[1], symbol(code), x);
}

VectorPrinter::Parts VectorPrinter::convert(Parts value, DType from, DType to) {
  if (from == DType::Bool) {
    for (std::string& part : value) part = "-" + part;
    from = shape_.mask_type;
  }
  // Compilers have quick forms only for steps that double or halve the width.
  while (from != to) {
    DType next = to;
    const int have = itemsize(from);
    const int want = itemsize(to);
    if (is_integer(from) && is_integer(to) && have != want) {
      const int size = have < want ? have * 2 : have / 2;
      if (size != want) next = is_signed(from) ? signed_type(size) : unsigned_type(size);
    } else if (is_float(to) && have < 4) {
      next = signed_type(have * 2);
    } else if (is_float(from) && want < 4) {
      next = DType::Int32;
    }
    value = convert_once(value, from, next);
    from = next;
  }
  return value;
}

VectorPrinter::Parts VectorPrinter::convert_once(const Parts& value, DType from, DType to) {
  const int step = std::min(lanes(from), lanes(to));
  const auto piece = [&](int i) {
    const std::string source =
        lanes(from) == step ? value[i]
                            : fmt::format("((union {{ {} whole; {} half[2]; }}){{{}}}).half[{}]",
                                          vector(from), vector(from, step), value[i / 2], i % 2);
    return fmt::format("__builtin_convertvector({}, {})", source, vector(to, step));
  };
  return each(part_count(to), [&](int i) {
    if (lanes(to) == step) return piece(i);
    return fmt::format("{}({}, {})", concatenation(to), piece(2 * i), piece(2 * i + 1));
  });
}

/// Either half of the 64-bit product of two UInt32 values, with no 64-bit lanes in between. Random
/// number generators and hashes are made of these.
std::optional<VectorPrinter::Parts> VectorPrinter::product_half(const ir::Instruction& conversion) {
  if (conversion.type != DType::UInt32 || operand_type(conversion) != DType::UInt64 ||
      vector_bytes_ < 32 || lanes(DType::UInt32) < 4) {
    return {};
  }
  const ir::Instruction* product = &kernel_[conversion.operands[0]];
  const bool high = product->code == Code::Shr;
  if (high) {
    const ir::Instruction& count = kernel_[product->operands[1]];
    if (count.code != Code::Constant || count.attribute != 32) return {};
    product = &kernel_[product->operands[0]];
  }
  if (product->code != Code::Mul) return {};
  const std::optional<Parts> a = narrow_factor(product->operands[0]);
  const std::optional<Parts> b = narrow_factor(product->operands[1]);
  if (!a || !b) return {};
  return each(std::ssize(*a), [&](int i) {
    return high ? fmt::format("{}({}, {})", high_product(), (*a)[i], (*b)[i])
                : fmt::format("{} * {}", (*a)[i], (*b)[i]);
  });
}

/// A UInt64 value as UInt32, if it is known to fit.
std::optional<VectorPrinter::Parts> VectorPrinter::narrow_factor(std::int64_t id) {
  const ir::Instruction& factor = kernel_[id];
  if (factor.code == Code::Convert && operand_type(factor) == DType::UInt32) {
    return parts(factor.operands[0]);
  }
  if (factor.code != Code::Constant || factor.attribute > UINT32_MAX) return {};
  return Parts(part_count(DType::UInt32),
               spread(fmt::format("{}u", factor.attribute), DType::UInt32));
}

/// `mask` has the width of `type`.
std::string VectorPrinter::blend(const std::string& mask, const std::string& a,
                                 const std::string& b, DType type) {
  const std::string bits = vector(type == DType::Bool ? type : signed_type(itemsize(type)));
  return fmt::format("({0})((({1}){2} & ({1}){3}) | (~({1}){2} & ({1}){4}))", vector(type), bits,
                     mask, a, b);
}

std::string VectorPrinter::extreme(const ir::Instruction& instruction, const std::string& a,
                                   const std::string& b) {
  const bool least = instruction.code == Code::Min;
  const std::string first = fmt::format("({} {} {})", a, least ? "<" : ">", b);
  if (!is_float(instruction.type)) return blend(first, a, b, instruction.type);
  // Equal values differ at most in the sign of zero, which the bits of both then settle.
  const std::string bits = vector(signed_type(itemsize(instruction.type)));
  const std::string tie = fmt::format("({0})(({1}){2} {3} ({1}){4})", vector(instruction.type),
                                      bits, a, least ? "|" : "&", b);
  return blend(fmt::format("({0} | ({1} != {1}))", first, a), a,
               blend(fmt::format("({} == {})", a, b), tie, b, instruction.type), instruction.type);
}

std::string VectorPrinter::any(std::int64_t condition) {
  return fmt::format("({}({}){}) != 0", sign_bits(), join(parts(condition), " | "),
                     partial_ ? " & live" : "");
}

}  // namespace striate::codegen
