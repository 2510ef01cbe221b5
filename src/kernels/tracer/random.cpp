#include <array>
#include <numbers>

#include "core/error.h"
#include "ir/scalar/philox.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

using ir::Block;

std::array<Value, 2> words_of(State& state, Number x) {
  const NumberInfo& info = state[x];
  if (!is_integer(info.value.dtype)) {
    state.fail(
        fmt::format("random numbers are made from integers, not {}", name(info.value.dtype)));
  }
  const Limits limits = state.limits(x);
  if (limits.low >= 0 && limits.high <= UINT32_MAX) {
    return {state.converted(x, DType::UInt32).re, state.builder.constant(DType::UInt32, 0)};
  }
  return halves(convert(info.value.re, DType::UInt64));
}

Block philox(State& state, Number seed, Number counter, Number stream) {
  const std::array<Value, 2> key = words_of(state, seed);
  const std::array<Value, 2> low = words_of(state, counter);
  const std::array<Value, 2> high = words_of(state, stream);
  return ir::philox(key, {low[0], low[1], high[0], high[1]});
}

}  // namespace

Number Tracer::random(Number seed, Number counter, Number stream, DType dtype) {
  if (!is_float(dtype) && dtype != DType::UInt32 && dtype != DType::UInt64) {
    fail(fmt::format("random numbers are uint32, uint64 or floats, not {}", striate::name(dtype)));
  }
  const Block x = philox(*state_, seed, counter, stream);
  return state_->add(ir::Number{dtype, is_float(dtype)          ? fraction(x[0], x[1], dtype)
                                       : dtype == DType::UInt32 ? x[0]
                                                                : joined(x[0], x[1])});
}

Number Tracer::random_normal(Number seed, Number counter, Number stream, DType dtype) {
  if (!is_float(dtype))
    fail(fmt::format("normal numbers are floats, not {}", striate::name(dtype)));
  const DType type = ir::register_type(dtype);
  const Block x = philox(*state_, seed, counter, stream);
  // The Box-Muller transform. Taking the fraction from 1 keeps 0 out of the logarithm.
  const Value radius = sqrt(-2 * math(Op::Log, 1 - fraction(x[0], x[1], type)));
  const Value normal = radius * math(Op::Cos, 2 * std::numbers::pi * fraction(x[2], x[3], type));
  return state_->add(ir::cast({type, normal}, dtype));
}

}  // namespace striate::trace
