// The block functions that convert between dtypes, and that copy with strides.

#include "backends/cpu/blocks/loops.h"

namespace striate::cpu::STRIATE_ISA {
namespace {

using Same = decltype([](auto x) { return x; });

// The float16 conversions have no branches, so that they become vector code on every processor.

struct WidenHalf {
  float operator()(std::uint16_t half) const {
    const std::uint32_t shifted = (half & 0x7fffU) << 13;
    const std::uint32_t normal = shifted + ((127U - 15U) << 23);
    const auto subnormal = __builtin_bit_cast(
        std::uint32_t, static_cast<float>(static_cast<std::int32_t>(half & 0x3ffU)) * 0x1p-24F);
    const std::uint32_t finite = shifted < (1U << 23) ? subnormal : normal;
    const std::uint32_t magnitude = shifted >= (31U << 23) ? shifted | (255U << 23) : finite;
    return __builtin_bit_cast(float, magnitude | (half & 0x8000U) << 16);
  }
};

struct NarrowHalf {
  std::uint32_t operator()(float value) const {
    const auto bits = __builtin_bit_cast(std::uint32_t, value);
    const std::uint32_t magnitude = bits & 0x7fffffffU;
    // Adding one half makes the processor round at the place of the least subnormal.
    const std::uint32_t subnormal =
        __builtin_bit_cast(std::uint32_t, __builtin_fabsf(value) + 0.5F) -
        __builtin_bit_cast(std::uint32_t, 0.5F);
    const std::uint32_t normal =
        (magnitude - ((127U - 15U) << 23) + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
    const std::uint32_t finite = magnitude < ((127U - 14U) << 23) ? subnormal : normal;
    const std::uint32_t special = magnitude > (255U << 23) ? 0x7e00U : 0x7c00U;
    return (magnitude >= ((127U + 16U) << 23) ? special : finite) | (bits >> 16 & 0x8000U);
  }
};

template <class T>
void copy_elements(void* out, const void* a, const void* b, const void* c, std::int64_t count) {
  const std::int64_t from = *static_cast<const std::int64_t*>(b);
  const std::int64_t to = *static_cast<const std::int64_t*>(c);
  const auto* source = static_cast<const T*>(a);
  auto* target = static_cast<T*>(out);
  if (from == 1 && to == 1) {
    __builtin_memmove(target, source, count * sizeof(T));
  } else if (from == 0 && to == 1) {
    const T value = *source;
    for (std::int64_t i = 0; i < count; ++i) target[i] = value;
  } else if (from == 2 && to == 1) {
    for (std::int64_t i = 0; i < count; ++i) target[i] = source[2 * i];
  } else {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) target[i * to] = source[i * from];
  }
}

}  // namespace

BlockFunction convert(DType from, DType to) {
  if (from == DType::Float16) return unary<std::uint16_t, float, WidenHalf>;
  if (to == DType::Float16) return unary<float, std::uint16_t, NarrowHalf>;
  return with_type(from, [&](auto source) {
    return with_type(to, [](auto target) -> BlockFunction {
      return unary<typename decltype(source)::Type, typename decltype(target)::Type, Same>;
    });
  });
}

BlockFunction copy(int size) {
  switch (size) {
    case 1: return copy_elements<std::uint8_t>;
    case 2: return copy_elements<std::uint16_t>;
    case 4: return copy_elements<std::uint32_t>;
    default: return copy_elements<std::uint64_t>;
  }
}

}  // namespace striate::cpu::STRIATE_ISA
