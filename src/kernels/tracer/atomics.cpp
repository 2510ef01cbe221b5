// Atomic updates and fences.

#include "core/error.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

using ir::AtomicKind;

/// The instruction that does the work. A subtraction adds the negation, and a load exchanges 0 for
/// 0.
AtomicKind instruction_for(Atomic kind) {
  switch (kind) {
    case Atomic::Add:
    case Atomic::Sub: return AtomicKind::Add;
    case Atomic::Min: return AtomicKind::Min;
    case Atomic::Max: return AtomicKind::Max;
    case Atomic::And: return AtomicKind::And;
    case Atomic::Or: return AtomicKind::Or;
    case Atomic::Xor: return AtomicKind::Xor;
    case Atomic::Exchange:
    case Atomic::Store: return AtomicKind::Exchange;
    case Atomic::CompareExchange:
    case Atomic::Load: break;
  }
  return AtomicKind::CompareExchange;
}

bool takes(AtomicKind kind, DType dtype) {
  if (itemsize(dtype) < 4) return false;
  switch (kind) {
    case AtomicKind::And:
    case AtomicKind::Or:
    case AtomicKind::Xor: return is_integer(dtype);
    case AtomicKind::Min:
    case AtomicKind::Max:
    case AtomicKind::Exchange:
    case AtomicKind::CompareExchange: return !is_complex(dtype);
    case AtomicKind::Add: break;
  }
  return true;
}

bool has_float_instruction(AtomicKind kind, const device::Target& target) {
  switch (kind) {
    case AtomicKind::Add: return target.float_atomics;
    case AtomicKind::Exchange:
    case AtomicKind::CompareExchange: return true;
    case AtomicKind::Min:
    case AtomicKind::Max:
    case AtomicKind::And:
    case AtomicKind::Or:
    case AtomicKind::Xor: break;
  }
  return false;
}

/// Whether the update needs a fence before it.
bool releases(MemoryOrder order) {
  switch (order) {
    case MemoryOrder::Release:
    case MemoryOrder::AcqRel:
    case MemoryOrder::SeqCst: return true;
    case MemoryOrder::Relaxed:
    case MemoryOrder::Acquire: break;
  }
  return false;
}

/// Whether the update needs a fence after it.
bool acquires(MemoryOrder order) {
  switch (order) {
    case MemoryOrder::Acquire:
    case MemoryOrder::AcqRel:
    case MemoryOrder::SeqCst: return true;
    case MemoryOrder::Relaxed:
    case MemoryOrder::Release: break;
  }
  return false;
}

ir::Scope fence_scope(MemoryScope scope) {
  switch (scope) {
    case MemoryScope::Group: return ir::Scope::Group;
    case MemoryScope::Device: return ir::Scope::Device;
    case MemoryScope::System: break;
  }
  return ir::Scope::System;
}

Value updated(AtomicKind kind, Value old, Value value, Value expected) {
  switch (kind) {
    case AtomicKind::Add: return old + value;
    case AtomicKind::Min: return min(old, value);
    case AtomicKind::Max: return max(old, value);
    case AtomicKind::And: return old & value;
    case AtomicKind::Or: return old | value;
    case AtomicKind::Xor: return old ^ value;
    case AtomicKind::Exchange: return value;
    case AtomicKind::CompareExchange: break;
  }
  const DType bits = unsigned_type(itemsize(old.type()));
  return select(bitcast(old, bits) == bitcast(expected, bits), value, old);
}

/// Does an update that the device has no instruction for, by a compare-exchange loop.
Value update_by_exchange(ir::Builder& builder, AtomicKind kind, int buffer, Value index,
                         Value value, Value mask) {
  const DType bits = unsigned_type(itemsize(value.type()));
  const Value old = builder.variable(value.like(0), true);
  const Value pending =
      builder.variable(mask.present() ? mask : builder.constant(DType::Bool, 1), true);
  builder.begin_loop();
  builder.exit_if(~builder.read(pending));
  const Value guess = builder.read(old);
  const Value seen = builder.atomic(AtomicKind::CompareExchange, buffer, index,
                                    updated(kind, guess, value, {}), {}, guess);
  builder.assign(pending, bitcast(seen, bits) != bitcast(guess, bits));
  builder.assign(old, seen);
  builder.end();
  return builder.read(old);
}

Value update(State& state, AtomicKind kind, int buffer, Value index, Value value, Value expected,
             Value mask) {
  ir::Builder& builder = state.builder;
  if (builder.kernel().buffers[buffer].per_item) {
    const Value old = builder.load(buffer, index, mask);
    builder.store(buffer, index, updated(kind, old, value, expected), mask);
    return old;
  }
  if (is_float(value.type()) && !has_float_instruction(kind, state.setting.target))
    return update_by_exchange(builder, kind, buffer, index, value, mask);
  return builder.atomic(kind, buffer, index, value, mask, expected);
}

}  // namespace

Number Tracer::atomic(Atomic kind, View element, Number value, std::optional<Number> expected,
                      MemoryOrder order, MemoryScope scope) {
  State& state = *state_;
  const ViewInfo info = element_of(state, element);
  const AtomicKind instruction = instruction_for(kind);
  if (info.places.size() > 1)
    fail("an atomic operation needs one array, not one that is chosen as the kernel runs");
  Memory& memory = state.memories[info.places[0].memory];
  if (!memory.cells.empty()) {
    state.facts.indexed.insert(memory.site);
    state.retrace();
  }
  memory.written = true;
  ++state.epoch;
  if (!takes(instruction, info.dtype)) {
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

  if (releases(order)) fence(scope);
  const Value mask = both(info.valid, state.mask());
  const auto part = [&](int which, Value x) {
    return update(state, instruction, memory.buffer, address(info.places[0], info.dtype, which),
                  negates ? -x : x, wanted, mask);
  };
  ir::Number old{info.dtype, part(0, given.re)};
  if (given.im.present()) old.im = part(1, given.im);
  if (acquires(order)) fence(scope);
  state.signals.insert(old.re.id);
  state.signals_host |= scope == MemoryScope::System;
  return state.add(old);
}

void Tracer::fence(MemoryScope scope) {
  state_->require_kernel("a fence");
  ++state_->epoch;
  state_->builder.fence(fence_scope(scope));
  state_->signals.insert(state_->builder.kernel().instructions.size() - 1);
}

}  // namespace striate::trace
