#include "backends/cpu/interpreter/atomics.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <type_traits>

namespace striate::cpu {
namespace {

using ir::AtomicKind;

template <class Bits>
Bits combine(AtomicKind kind, DType type, Bits old, Bits value, Bits expected) {
  using Float = std::conditional_t<sizeof(Bits) == 4, float, double>;
  const auto less = [&](Bits a, Bits b) {
    using Signed = std::make_signed_t<Bits>;
    return is_signed(type) ? static_cast<Signed>(a) < static_cast<Signed>(b) : a < b;
  };
  switch (kind) {
    case AtomicKind::Add:
      if (!is_float(type)) return old + value;
      return std::bit_cast<Bits>(std::bit_cast<Float>(old) + std::bit_cast<Float>(value));
    case AtomicKind::Min: return std::min(old, value, less);
    case AtomicKind::Max: return std::max(old, value, less);
    case AtomicKind::And: return old & value;
    case AtomicKind::Or: return old | value;
    case AtomicKind::Xor: return old ^ value;
    case AtomicKind::Exchange: return value;
    default: return old == expected ? value : old;
  }
}

template <class Bits>
Bits update(AtomicKind kind, DType type, void* element, Bits value, Bits expected, bool shared) {
  Bits& target = *static_cast<Bits*>(element);
  const std::atomic_ref<Bits> atomic(target);
  Bits old = atomic.load(std::memory_order_relaxed);
  const auto next = [&] { return combine(kind, type, old, value, expected); };
  if (!shared) target = next();
  while (shared && !atomic.compare_exchange_weak(old, next(), std::memory_order_relaxed)) continue;
  return old;
}

}  // namespace

std::uint64_t apply_atomic(AtomicKind kind, DType type, void* element, std::uint64_t value,
                           std::uint64_t expected, bool shared) {
  return itemsize(type) == 4 ? update<std::uint32_t>(kind, type, element, value, expected, shared)
                             : update<std::uint64_t>(kind, type, element, value, expected, shared);
}

}  // namespace striate::cpu
