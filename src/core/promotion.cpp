#include "core/promotion.h"

#include "core/error.h"

namespace striate {
namespace {

struct Row {
  std::string_view name;
  int arity;
  Rule rule;
  std::string_view description;
};

constexpr Row kTable[] = {
#define STRIATE_OP(Name, name, arity, rule, cost, doc, ...) {#name, arity, Rule::rule, doc},
#define STRIATE_MATH(Name, name, arity, rule, accuracy, doc) {#name, arity, Rule::rule, doc},
#include "striate/ops.def"
};

const Row& row(Op op) { return kTable[static_cast<int>(op)]; }

int category(DType type) {
  if (type == DType::Bool) return 0;
  if (is_integer(type)) return 1;
  return is_float(type) ? 2 : 3;
}

/// Each operand is widened on its own: int8 and uint8 meet in float16, not through int16.
DType smallest_inexact(std::span<const OperandType> operands, DType common) {
  if (is_inexact(common)) return common;
  if (itemsize(common) == 8) return DType::Float64;
  DType result = DType::Float16;
  for (const OperandType& operand : operands) {
    if (!operand.weak) result = promote(result, operand.dtype);
  }
  return result;
}

/// The dtype that the operands are cast to, if the rule has a loop for them.
std::optional<DType> working_type(Rule rule, std::span<const OperandType> operands, DType common) {
  const auto unless = [](bool refused, DType type) {
    return refused ? std::nullopt : std::optional(type);
  };
  const DType number = common == DType::Bool ? DType::Int8 : common;
  switch (rule) {
    case Rule::NoBool: return unless(common == DType::Bool, common);
    case Rule::Number: return number;
    case Rule::RealNumber: return unless(is_complex(common), number);
    case Rule::Integer:
    case Rule::Count: return unless(is_inexact(common), number);
    case Rule::Whole: return unless(!is_integer(common), common);
    case Rule::Bits: return unless(is_inexact(common), common);
    case Rule::Real: return unless(is_complex(common), common);
    case Rule::Quotient: return inexact_type(common);
    case Rule::Special: return unless(is_complex(common), inexact_type(common));
    case Rule::Double: return promote(common, DType::Float64);
    case Rule::Inexact: return smallest_inexact(operands, common);
    case Rule::Float:
    case Rule::Scale:
    case Rule::FloatTest: return unless(is_complex(common), smallest_inexact(operands, common));
    case Rule::Logical: return DType::Bool;
    default: return common;
  }
}

bool gives_bool(Rule rule) {
  switch (rule) {
    case Rule::Compare:
    case Rule::Test:
    case Rule::FloatTest:
    case Rule::Logical: return true;
    case Rule::Any:
    case Rule::NoBool:
    case Rule::Number:
    case Rule::RealNumber:
    case Rule::Integer:
    case Rule::Whole:
    case Rule::Count:
    case Rule::Bits:
    case Rule::Real:
    case Rule::Quotient:
    case Rule::Special:
    case Rule::Double:
    case Rule::Scale:
    case Rule::Inexact:
    case Rule::Float:
    case Rule::Magnitude:
    case Rule::Choice: break;
  }
  return false;
}

/// Whether the casting rule can forbid a cast of an operand that promotion has chosen.
bool is_strict(Casting casting) {
  switch (casting) {
    case Casting::No:
    case Casting::Safe: return true;
    case Casting::SameKind:
    case Casting::Unsafe: break;
  }
  return false;
}

[[noreturn]] void refuse(Op op, std::span<const OperandType> operands,
                         std::optional<DType> wanted) {
  std::string types;
  for (const OperandType& operand : operands) {
    types += fmt::format("{}{}", types.empty() ? "" : " and ", name(operand.dtype));
  }
  if (wanted) fail<TypeError>("{}: cannot compute {} from {}", name(op), name(*wanted), types);
  fail<TypeError>("{}: not supported for {}; cast with astype first", name(op), types);
}

}  // namespace

std::string_view name(Op op) { return row(op).name; }
std::string_view description(Op op) { return row(op).description; }
int arity(Op op) { return row(op).arity; }
Rule rule(Op op) { return row(op).rule; }

DType common_type(std::span<const OperandType> operands) {
  if (operands.size() == 2 && operands[0].dtype == operands[1].dtype) return operands[0].dtype;
  DType strong = DType::Bool;
  DType weak = DType::Bool;
  // Inexact operands go first because promotion is not associative.
  for (const OperandType& operand : operands) {
    if (!operand.weak && is_inexact(operand.dtype)) strong = promote(strong, operand.dtype);
  }
  for (const OperandType& operand : operands) {
    DType& side = operand.weak ? weak : strong;
    side = promote(side, operand.dtype);
  }
  if (category(weak) <= category(strong)) return strong;
  return is_float(strong) ? promote(strong, DType::Complex64) : weak;
}

Signature resolve(Op op, std::span<const OperandType> operands, std::optional<DType> wanted,
                  Casting casting) {
  const Rule rule = row(op).rule;
  const auto promoted =
      rule == Rule::Scale ? operands.first(1) : operands.subspan(rule == Rule::Choice ? 1 : 0);
  DType common = common_type(promoted);
  if (wanted && !gives_bool(rule) && rule != Rule::Count) {
    const bool to_magnitude = rule == Rule::Magnitude && is_complex(common);
    common = to_magnitude ? promote(*wanted, DType::Complex64) : *wanted;
    for (const OperandType& operand : promoted) {
      const bool fits = operand.weak ? category(operand.dtype) <= category(common)
                                     : can_cast(operand.dtype, common, Casting::SameKind);
      if (!fits && casting != Casting::Unsafe) refuse(op, operands, wanted);
    }
  }
  const std::optional<DType> work = working_type(rule, promoted, common);
  if (!work) refuse(op, operands, wanted);

  Signature signature{{*work, *work, *work}, gives_bool(rule) ? DType::Bool : *work};
  if (rule == Rule::Magnitude) signature.result = real_type(*work);
  if (rule == Rule::Choice) signature.operands[0] = DType::Bool;
  if (rule == Rule::Count) signature.result = DType::UInt8;
  if (rule == Rule::Scale) {
    if (!can_cast(operands[1].dtype, DType::Int64)) refuse(op, operands, wanted);
    signature.operands[1] = DType::Int64;
  }
  if (rule == Rule::Compare && is_float(*work) && is_integer(operands[0].dtype) &&
      is_integer(operands[1].dtype)) {
    // A signed integer against uint64 compares exactly, not as float64.
    for (int i = 0; i < 2; ++i) {
      signature.operands[i] = is_signed(operands[i].dtype) ? DType::Int64 : DType::UInt64;
    }
  }
  if (wanted && signature.result != *wanted) refuse(op, operands, wanted);
  for (std::size_t i = 0; is_strict(casting) && i < operands.size(); ++i) {
    const auto [dtype, weak] = operands[i];
    if (weak || rule == Rule::Logical || can_cast(dtype, signature.operands[i], casting)) continue;
    fail<TypeError>("{}: cannot cast operand {} from {} to {} with casting rule '{}'", name(op), i,
                    name(dtype), name(signature.operands[i]), name(casting));
  }
  return signature;
}

}  // namespace striate
