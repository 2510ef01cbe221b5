#include "striate/elementwise.h"

#include <cmath>

#include "core/error.h"
#include "ops/recording/record.h"
#include "striate/reduction.h"
#include "striate/views.h"

namespace striate {
namespace {

using Operands = std::span<const Operand>;

bool beyond(const Operand& operand, DType dtype) {
  return operand.weak() && is_integer(operand.dtype()) && is_integer(dtype) &&
         !operand.scalar().fits(dtype);
}

/// Replaces an integer that the dtype of a comparison cannot hold, without changing the outcome.
std::optional<std::array<Operand, 2>> comparable(Operands operands, const Signature& signature) {
  for (const int side : {0, 1}) {
    if (!beyond(operands[side], signature.operands[side])) continue;
    std::array<Operand, 2> replaced{operands[0], operands[1]};
    Operand& other = replaced[1 - side];
    if (!other.weak()) {
      replaced[side] = std::copysign(HUGE_VAL, operands[side].scalar().real());
      return replaced;
    }
    // Two integers too large for any dtype are refused, since only their roundings are known.
    if (const DType dtype = ops::own_dtype(other); !beyond(other, dtype)) {
      other = other.scalar().with_dtype(dtype);
      return replaced;
    }
  }
  return std::nullopt;
}

/// NumPy's value: each step past 1e22 rounds, which `std::pow` would not repeat.
double power_of_ten(std::int64_t exponent) {
  double power = 1;
  for (; exponent > 0 && std::isfinite(power); --exponent) power *= 10;
  return power;
}

/// The function by which NumPy computes this power exactly, if there is one.
std::optional<Op> exact_power(const Operand& exponent, DType dtype) {
  if (exponent.array() != nullptr || is_complex(dtype)) return std::nullopt;
  const double value = exponent.scalar().real();
  if (value == 2) return Op::Square;
  if (dtype != DType::Float32 && dtype != DType::Float64) return std::nullopt;
  if (value == 1) return Op::Positive;
  if (value == 0.5) return Op::Sqrt;
  return value == -1 ? std::optional(Op::Reciprocal) : std::nullopt;
}

constexpr const char* kNegativePower =
    "pow: integers to negative integer powers are not allowed; cast to a float";

/// Returns the check of the exponents that a new result will depend on. In place, the exponents are
/// read at once instead, so that the error comes before anything is written.
runtime::SharedChecks check_exponent(const Operand& exponent, bool in_place) {
  const Array* array = exponent.array();
  if (in_place || array == nullptr || !is_signed(array->dtype())) {
    ops::require_natural(exponent);
    return nullptr;
  }
  return ops::device_state_of(*array).checks().begin_or_raise(
      minimum(*array, 0), 0, 1,
      [](std::int64_t) { return std::make_exception_ptr(ValueError(kNegativePower)); });
}

/// `apply` with a mask, or a layout of the caller's choice.
Array apply_and_place(Op op, Operands operands, const ApplyOptions& options) {
  std::vector<Operand> safe(operands.begin(), operands.end());
  std::optional<Array> exponent;
  if (op == Op::Pow && options.where && operands.size() == 2 && operands[1].array() != nullptr)
    safe[1] = exponent.emplace(where(*options.where, operands[1], false));
  const Array value = apply(op, safe, {.dtype = options.dtype, .casting = options.casting});
  return ops::place_result(name(op), value, operands, options);
}

/// Records the two rows of `ops.def` that make up `function`.
std::pair<Array, Array> both_parts(std::string_view function, Op first, Op second, const Array& x) {
  if (is_complex(x.dtype())) fail<TypeError>("{}: not supported for {}", function, name(x.dtype()));
  const Operand operands[] = {x};
  return {apply(first, Operands(operands)), apply(second, Operands(operands))};
}

}  // namespace

void ops::require_natural(const Operand& exponent) {
  const Array* array = exponent.array();
  if (array == nullptr ? exponent.scalar().real() < 0
                       : is_signed(array->dtype()) && any(*array < 0).item<bool>())
    throw ValueError(kNegativePower);
}

Array apply(Op op, Operands operands, const ApplyOptions& options) {
  return ordered(options, [&]() -> Array {
    if (std::ssize(operands) != arity(op)) {
      fail<TypeError>("{}: takes {} operands, but got {}", name(op), arity(op), operands.size());
    }
    if (options.where || options.order != Order::K) return apply_and_place(op, operands, options);
    std::array<OperandType, kMaxOperands> types{};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      types[i] = {operands[i].dtype(), operands[i].weak()};
    }
    if (operands.size() == 1 && operands[0].array() == nullptr && !options.dtype) {
      types[0] = {ops::own_dtype(operands[0]), false};
    }
    const Signature signature =
        resolve(op, std::span(types).first(operands.size()), options.dtype, options.casting);

    if (rule(op) == Rule::Compare) {
      if (const auto replaced = comparable(operands, signature))
        return apply(op, *replaced, options);
    }

    Array result =
        ops::result_for(name(op), operands, signature.result, options.out, options.casting);
    if (op == Op::Pow) {
      if (is_signed(signature.result) && result.size() > 0) {
        if (runtime::SharedChecks pending_checks =
                check_exponent(operands[1], options.out.has_value()))
          set_pending_checks(*result.storage(), std::move(pending_checks));
      }
      if (const std::optional<Op> exact = exact_power(operands[1], signature.result)) {
        op = *exact;
        operands = operands.first(1);
      }
    }
    ops::record_map({.kind = fusion::Node::Kind::Apply, .op = op, .result = signature.result},
                    operands, signature.operands, result);
    return result;
  });
}

DType result_type(Operands operands) {
  if (operands.empty()) fail<ValueError>("result_type: needs at least one array, dtype or number");
  if (operands.size() == 1) return ops::own_dtype(operands[0]);
  std::vector<OperandType> types;
  for (const Operand& operand : operands) types.push_back({operand.dtype(), operand.weak()});
  return common_type(types);
}

Array clip(const Array& x, const std::optional<Operand>& low, const std::optional<Operand>& high,
           const ApplyOptions& options) {
  return ordered(options, [&]() -> Array {
    // An integer bound past the end of the dtype limits nothing.
    const bool raises = low && !(beyond(*low, x.dtype()) && low->scalar().real() < 0);
    const bool lowers = high && !(beyond(*high, x.dtype()) && high->scalar().real() > 0);
    if (!raises) return minimum(x, lowers ? *high : x, options);
    if (!lowers) return maximum(x, *low, options);
    const DType dtype = options.dtype.value_or(result_type(std::array<Operand, 3>{x, *low, *high}));
    ApplyOptions last = options;
    last.dtype = dtype;
    return minimum(maximum(x, *low, {.dtype = dtype, .casting = options.casting}), *high, last);
  });
}

Array round(const Array& x, int decimals, const ApplyOptions& options) {
  return ordered(options, [&]() -> Array {
    if (is_integer(x.dtype()) && decimals >= 0) return positive(x, options);
    if (decimals == 0) return rint(x, options);
    if (x.dtype() == DType::Bool)
      fail<TypeError>("round: bool has no decimals; cast with astype first");
    if (is_complex(x.dtype())) {
      const Array result = empty_like(x);
      round(real(x), decimals, {.out = real(result)});
      round(imag(x), decimals, {.out = imag(result)});
      return positive(result, options);
    }
    // NumPy keeps each step in `out`, and so works in its precision after the first.
    const bool stored = options.out && is_inexact(options.out->dtype());
    const DType dtype = stored ? real_type(options.out->dtype()) : x.dtype();
    const double scale = power_of_ten(std::abs(std::int64_t{decimals}));
    Array scaled = decimals > 0 ? x * scale : x / scale;
    if (is_float(dtype)) scaled = asarray(scaled, {.dtype = dtype});
    const Array rounded = decimals > 0 ? rint(scaled) / scale : rint(scaled) * scale;
    return positive(astype(rounded, dtype), options);
  });
}

std::pair<Array, Array> modf(const Array& x, const QueueOptions& options) {
  const CallScope call(options.queue, options.depends);
  return both_parts("modf", Op::ModfFraction, Op::ModfWhole, x);
}

std::pair<Array, Array> frexp(const Array& x, const QueueOptions& options) {
  const CallScope call(options.queue, options.depends);
  const auto [mantissa, exponent] = both_parts("frexp", Op::FrexpMantissa, Op::FrexpExponent, x);
  return {mantissa, astype(exponent, DType::Int32)};
}

}  // namespace striate
