#pragma once

#include <optional>

#include "striate/array.h"

/// Elementwise functions that are made of several operations of ops.def, and the packing of bits.
namespace striate {

/// The angle of a complex number.
Array angle(const Array& z, bool degrees = false, const QueueOptions& options = {});
/// `sin(pi x) / (pi x)`, which is 1 at zero.
Array sinc(const Array& x, const QueueOptions& options = {});
/// The projection on to the Riemann sphere, where all infinities are one.
Array proj(const Array& x, const QueueOptions& options = {});

/// Replaces NaN and the infinities in place. By default an infinity becomes the largest finite
/// number of its sign.
void replace_non_finite(const Array& x, const Operand& nan = 0.0,
                        const std::optional<Operand>& positive = {},
                        const std::optional<Operand>& negative = {},
                        const QueueOptions& options = {});

/// Whether `abs(a - b) <= absolute + relative * abs(b)`. `a` or `b` must be an array.
Array isclose(const Operand& a, const Operand& b, const Operand& relative = 1e-5,
              const Operand& absolute = 1e-8, bool equal_nan = false,
              const QueueOptions& options = {});
/// Whether `isclose` holds everywhere. The call waits for the answer.
bool allclose(const Operand& a, const Operand& b, const Operand& relative = 1e-5,
              const Operand& absolute = 1e-8, bool equal_nan = false,
              const QueueOptions& options = {});

/// Samples along a new first axis, each a constant multiple of the one before.
Array geomspace(const Array& start, const Array& stop, std::int64_t count = 50,
                bool endpoint = true, const QueueOptions& options = {});

struct BitOptions {
  std::int64_t axis = -1;
  /// Whether a byte's lowest bit comes first.
  bool little = false;
  /// For `unpackbits`: how many bits to give, or if negative to leave out.
  std::optional<std::int64_t> count = {};
  STRIATE_QUEUE_OPTIONS
};

/// Packs eight elements into each byte, padded with zeros. Each non-zero element is a 1.
Array packbits(const Array& x, const BitOptions& options = {});
Array unpackbits(const Array& x, const BitOptions& options = {});

}  // namespace striate
