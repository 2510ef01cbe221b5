// Lowers expressions, variables and accesses.

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/error.h"
#include "loops/ir/services.h"
#include "loops/lowering/lowering.h"

namespace striate::loops {
namespace {

using ir::Code;

/// The operands by how deep in the loops they are known, so that the outer ones combine first.
std::vector<std::size_t> outermost_first(Expr x) {
  std::vector<std::size_t> order(x->operands.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return x[i]->newest; });
  return order;
}

}  // namespace

ir::Value Lowering::integer(std::int64_t value) const {
  return builder_.constant_bits(DType::Int64, static_cast<std::uint64_t>(value));
}

void Lowering::bind(Expr x, const ir::Number& number) {
  numbers_.insert_or_assign(x->id, number);
  bound_.push_back(x->id);
}

void Lowering::scoped(const std::function<void()>& inside) {
  const std::size_t count = bound_.size();
  inside();
  for (; bound_.size() > count; bound_.pop_back()) numbers_.erase(bound_.back());
}

ir::Number Lowering::number(Expr x) {
  if (const auto found = numbers_.find(x->id); found != numbers_.end()) return found->second;
  const ir::Number result = compute(x);
  bind(x, result);
  return result;
}

void Lowering::set_status(int status) {
  builder_.store(buffers_.frame(), integer(frame::kStatus), integer(status));
}

ir::Value Lowering::polynomial(Expr x) {
  const bool is_sum = x->kind == Kind::Sum;
  ir::Value result = integer(is_sum ? 0 : 1);
  for (const std::size_t i : outermost_first(x)) {
    const ir::Value term = value(x[i]);
    result = !is_sum               ? result * term
             : x->factors[i] == -1 ? result - term
                                   : result + term * integer(x->factors[i]);
  }
  return is_sum ? result + integer(x->number) : result;
}

/// A quotient or remainder by a positive number, which needs fewer corrections.
std::optional<ir::Value> Lowering::natural_division(Expr x) {
  const bool is_quotient = x->op == Op::FloorDivide;
  if ((!is_quotient && x->op != Op::Remainder) || !is_signed(x->dtype) || x[1]->range.low < 0)
    return std::nullopt;
  const ir::Value a = value(x[0]);
  const auto divisor = static_cast<std::uint64_t>(known(x[1]).value_or(0));
  if (std::has_single_bit(divisor))
    return is_quotient ? a >> a.like(std::countr_zero(divisor)) : a & value(x[1] - like(x[1], 1));
  // A lane that is masked off may divide by 0, and NumPy's result is then 0.
  const ir::Value b = divisor > 0 ? value(x[1]) : ir::max(value(x[1]), 1);
  const DType natural = unsigned_type(itemsize(x->dtype));
  const ir::Value sign = x[0]->range.low >= 0 ? a.like(0) : a >> (8 * itemsize(x->dtype) - 1);
  const ir::Value quotient =
      ir::bitcast(ir::bitcast(a ^ sign, natural) / ir::bitcast(b, natural), x->dtype) ^ sign;
  if (!is_quotient) return a - quotient * b;
  return x[1]->range.low > 0 ? quotient : ir::select(value(x[1]) == 0, a.like(0), quotient);
}

ir::Number Lowering::operation(Expr x) {
  if (const std::optional<ir::Value> result = natural_division(x)) return {x->dtype, *result};
  std::vector<ir::Number> operands;
  for (const Expr operand : x->operands) operands.push_back(number(operand));
  return ir::apply(x->op, operands);
}

ir::Number Lowering::compute(Expr x) {
  const auto real = [&](ir::Value result) { return ir::Number{x->dtype, result}; };
  // In order, since the order of instructions is part of a cache's key.
  const auto values = [&] {
    std::vector<ir::Value> all;
    for (const Expr operand : x->operands) all.push_back(value(operand));
    return all;
  };
  switch (x->kind) {
    case Kind::Constant: {
      const DType type = ir::register_type(x->dtype);
      return {x->dtype, builder_.constant_bits(type, x->bits.re),
              is_complex(x->dtype) ? builder_.constant_bits(type, x->bits.im) : ir::Value{}};
    }
    case Kind::Sum:
    case Kind::Product: return real(polynomial(x));
    case Kind::Apply:
    case Kind::Exact: return operation(x);
    case Kind::Overflows: return real(overflows(x));
    case Kind::Cast: return ir::cast(number(x[0]), x->dtype);
    case Kind::Truncate: return real(ir::convert(value(x[0]), x->dtype));
    case Kind::Part: return real(ir::part(number(x[0]), static_cast<int>(x->number)));
    case Kind::Natural: return real(ir::max(value(x[0]), 0));
    default: break;
  }
  const std::vector<ir::Value> v = values();
  switch (x->kind) {
    case Kind::Complex: return {x->dtype, v[0], v[1]};
    case Kind::Fma: return real(ir::fma(v[0], v[1], v[2]));
    case Kind::Wrap: return real(ir::select(v[0] < 0, v[0] + v[1], v[0]));
    case Kind::Clamp:
      if (x[0]->range.low >= 0) return real(ir::min(v[0], v[1]));
      return real(ir::select(v[0] < 0, ir::max(v[0] + v[1], 0), ir::min(v[0], v[1])));
    case Kind::InRange:
      return real(ir::bitcast(v[0], DType::UInt64) < ir::bitcast(v[1], DType::UInt64));
    case Kind::Libm: {
      std::vector<ir::Value> operands{
          builder_.load(buffers_.table(), integer(kServiceCount + x->number))};
      operands.insert(operands.end(), v.begin(), v.end());
      return real(builder_.pure(Code::CallMath, DType::Float64, operands, 0));
    }
    default: fail<InternalError>("bug in striate: {} is not in scope", to_string(x));
  }
}

void Lowering::emit_plain(const Stmt& stmt) {
  if (stmt.is == Is::Declare) {
    const DType dtype = program_.variables[stmt.target].dtype;
    const ir::Value zero = builder_.constant(ir::register_type(dtype), 0);
    variables_.insert_or_assign(
        stmt.target,
        ir::Register({dtype, zero, is_complex(dtype) ? zero : ir::Value{}}, is_per_item_));
    return;
  }
  if (stmt.is == Is::Read) return bind(stmt.result(), read(stmt.target));
  if (stmt.is == Is::Assign) return variables_.at(stmt.target).assign(number(stmt.operands[0]));

  const Expr element = stmt.operands[0];
  const DType dtype = element->dtype;
  const int buffer = buffers_.of(element[0]);
  const ir::Value offset = value(address(element));
  ir::Number parts = stmt.is == Is::Store ? number(stmt.operands[1]) : ir::Number{dtype, {}};
  for (int i = 0; i < ir::part_count(dtype); ++i) {
    if (stmt.is == Is::Store) {
      builder_.store(buffer, offset + i, ir::to_memory(ir::part(parts, i), dtype));
    } else {
      ir::part(parts, i) = ir::from_memory(builder_.load(buffer, offset + i), dtype);
    }
  }
  if (stmt.is == Is::Load) bind(stmt.result(), parts);
}

}  // namespace striate::loops
