// Atomic updates and fences.

#include "core/error.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

Value updated(Atomic kind, Value old, Value value, Value expected) {
  switch (kind) {
    case Atomic::Add: return old + value;
    case Atomic::Min: return min(old, value);
    case Atomic::Max: return max(old, value);
    case Atomic::And: return old & value;
    case Atomic::Or: return old | value;
    case Atomic::Xor: return old ^ value;
    case Atomic::Exchange: return value;
    default: {
      const DType bits = unsigned_type(itemsize(old.type()));
      return select(bitcast(old, bits) == bitcast(expected, bits), value, old);
    }
  }
}

/// An update that the device has no instruction for.
Value update_by_exchange(ir::Builder& builder, Atomic kind, int buffer, Value index, Value value,
                         Value mask) {
  const DType bits = unsigned_type(itemsize(value.type()));
  const Value old = builder.variable(value.like(0), true);
  const Value pending =
      builder.variable(mask.present() ? mask : builder.constant(DType::Bool, 1), true);
  builder.begin_loop();
  builder.exit_if(~builder.read(pending));
  const Value guess = builder.read(old);
  const Value seen = builder.atomic(ir::AtomicKind::CompareExchange, buffer, index,
                                    updated(kind, guess, value, {}), {}, guess);
  builder.assign(pending, bitcast(seen, bits) != bitcast(guess, bits));
  builder.assign(old, seen);
  builder.end();
  return builder.read(old);
}

Value update(State& state, Atomic kind, int buffer, Value index, Value value, Value expected,
             Value mask) {
  ir::Builder& builder = state.builder;
  if (builder.kernel().buffers[buffer].per_item) {
    const Value old = builder.load(buffer, index, mask);
    builder.store(buffer, index, updated(kind, old, value, expected), mask);
    return old;
  }
  const bool native = !is_float(value.type()) || kind >= Atomic::Exchange ||
                      (kind == Atomic::Add && state.setting.target.float_atomics);
  if (!native) return update_by_exchange(builder, kind, buffer, index, value, mask);
  // The IR's kinds are the same but for Sub.
  const auto code = static_cast<ir::AtomicKind>(std::max(static_cast<int>(kind) - 1, 0));
  return builder.atomic(code, buffer, index, value, mask, expected);
}

}  // namespace

Number Tracer::atomic(Atomic kind, View element, Number value, std::optional<Number> expected,
                      MemoryOrder order, MemoryScope scope) {
  State& state = *state_;
  const ViewInfo info = element_of(state, element);
  const bool bitwise = kind >= Atomic::And && kind <= Atomic::Xor;
  if (itemsize(info.dtype) < 4 || (bitwise && !is_integer(info.dtype)) ||
      (is_complex(info.dtype) && kind > Atomic::Sub)) {
    fail(fmt::format(
        "this atomic operation does not take {}: atomics need 32 or 64 bits, bitwise ones need "
        "integers, and complex numbers can only be added",
        striate::name(info.dtype)));
  }
  if (kind == Atomic::CompareExchange && !expected)
    fail("compare_exchange needs the expected value");
  if (kind == Atomic::Load) expected = value = constant(0);
  const ir::Number given = stored(state, value, info.dtype);
  const Value wanted = expected ? stored(state, *expected, info.dtype).re : Value{};
  const bool negates = kind == Atomic::Sub;
  kind = negates                 ? Atomic::Add
         : kind == Atomic::Load  ? Atomic::CompareExchange
         : kind == Atomic::Store ? Atomic::Exchange
                                 : kind;

  if (order >= MemoryOrder::Release) fence(scope);
  const Value mask = both(info.valid, state.mask());
  const auto part = [&](int which, Value x) {
    return update(state, kind, info.buffer, address(info, which), negates ? -x : x, wanted, mask);
  };
  ir::Number old{info.dtype, part(0, given.re)};
  if (given.im.present()) old.im = part(1, given.im);
  if (order != MemoryOrder::Relaxed && order != MemoryOrder::Release) fence(scope);
  state.signals.insert(old.re.id);
  state.signals_host |= scope == MemoryScope::System;
  return state.add(old);
}

void Tracer::fence(MemoryScope scope) {
  state_->require_kernel("a fence");
  state_->builder.fence(static_cast<ir::Scope>(scope));
  state_->signals.insert(state_->builder.kernel().instructions.size() - 1);
}

}  // namespace striate::trace
