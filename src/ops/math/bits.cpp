#include "core/error.h"
#include "ops/formulas.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/joining.h"
#include "striate/numbers.h"
#include "striate/views.h"

namespace striate {
namespace {

constexpr std::uint64_t kEachByte = 0x0101'0101'0101'0101;

/// x with its last axis padded with zeros, up to this length.
Array lengthened(const Array& x, std::int64_t length) {
  Shape rest = x.shape();
  if (length <= rest.back()) return x;
  rest.back() = length - rest.back();
  return concat(std::array{x, zeros(rest, {.dtype = x.dtype(), .device = x.device()})},
                {.axis = -1});
}

Array laid_out(const Array& lines, std::int64_t axis, const Array& model) {
  return asarray(moveaxis(lines, {-1}, {axis}), {.order = ops::plain_order(model)});
}

}  // namespace

Array packbits(const Array& x, const BitOptions& options) {
  return ordered(options, [&] {
    if (is_inexact(x.dtype()))
      fail<TypeError>("packbits: needs integers or bool, not {}", name(x.dtype()));
    const Array bits = moveaxis(x != 0, {options.axis}, {-1});
    Shape shape = bits.shape();
    const std::int64_t bytes = shape.back() = ceil_div(shape.back(), 8);
    // Eight truth values are a word, and one product moves the low bit of each byte to the top
    // byte.
    const Array flat = copy(lengthened(bits, 8 * bytes), Order::C);
    const Array words(flat.storage(), Layout::c_order(shape), DType::UInt64);
    const std::uint64_t spread = options.little ? 0x0102040810204080 : 0x8040201008040201;
    return laid_out(astype(words * spread >> 56, DType::UInt8), options.axis, x);
  });
}

Array unpackbits(const Array& x, const BitOptions& options) {
  return ordered(options, [&] {
    if (x.dtype() != DType::UInt8)
      fail<TypeError>("unpackbits: needs uint8, not {}", name(x.dtype()));
    const Array octets = moveaxis(x, {options.axis}, {-1});
    const std::int64_t length = 8 * octets.shape().back();
    const std::int64_t wanted = options.count.value_or(length);
    if (wanted < -length)
      fail<ValueError>("unpackbits: count {} drops more than the {} bits", wanted, length);
    // Each byte of a word keeps one bit of a copy of the octet; adding 127 carries it to the top.
    const std::uint64_t masks = options.little ? 0x8040'2010'0804'0201 : 0x0102'0408'1020'4080;
    const Array words = (astype(octets, DType::UInt64, Order::C) * kEachByte) & masks;
    const Array bits = reinterpret(((words + 127 * kEachByte) >> 7) & kEachByte, DType::UInt8);
    return laid_out(lengthened(bits(ellipsis, slice(0, wanted)), wanted), options.axis, x);
  });
}

}  // namespace striate
