#pragma once

#include <cstdint>
#include <type_traits>

#include "backends/cpu/blocks.h"

// Templates that the block functions share. They lie in the instruction set's namespace, so that
// the linker cannot merge copies that were compiled for different processors.
namespace striate::cpu::STRIATE_ISA {

template <class T>
struct Tag {
  using Type = T;
};

/// Returns `pick(Tag<T>())`, where `T` is the C++ type of a real dtype. A Bool is a byte, and a
/// Float16 is its bits.
template <class Pick>
BlockFunction with_type(DType type, const Pick& pick) {
  switch (type) {
    case DType::Int8: return pick(Tag<std::int8_t>());
    case DType::Int16: return pick(Tag<std::int16_t>());
    case DType::Int32: return pick(Tag<std::int32_t>());
    case DType::Int64: return pick(Tag<std::int64_t>());
    case DType::Float16:
    case DType::UInt16: return pick(Tag<std::uint16_t>());
    case DType::UInt32: return pick(Tag<std::uint32_t>());
    case DType::UInt64: return pick(Tag<std::uint64_t>());
    case DType::Float32: return pick(Tag<float>());
    case DType::Float64: return pick(Tag<double>());
    default: return pick(Tag<std::uint8_t>());
  }
}

/// The unsigned integer as wide as `T`.
template <class T>
using Bits = std::conditional_t<
    sizeof(T) == 1, std::uint8_t,
    std::conditional_t<sizeof(T) == 2, std::uint16_t,
                       std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;

/// `T`, but unsigned if it is an integer: for operations that wrap, and do not care for the sign.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, Bits<T>, T>;

/// Keeps C++ from promoting a narrow unsigned integer to a signed one, which could overflow.
template <class T>
auto widen(T x) {
  if constexpr (std::is_integral_v<T>) {
    return x + 0U;
  } else {
    return x;
  }
}

template <class In, class Out, class Function>
void unary(void* out, const void* a, const void*, const void*, std::int64_t count) {
#pragma GCC ivdep
  for (std::int64_t i = 0; i < count; ++i) {
    static_cast<Out*>(out)[i] = static_cast<Out>(Function()(static_cast<const In*>(a)[i]));
  }
}

}  // namespace striate::cpu::STRIATE_ISA
