#pragma once

#include <optional>
#include <span>

#include "striate/array.h"
#include "striate/creation.h"

/// Functions that rearrange or reinterpret an array, without a copy where that is possible.
namespace striate {

struct ReshapeOptions {
  Order order = Order::C;
  /// True always copies, and false throws rather than copy. Unset copies only when it must.
  std::optional<bool> copy = {};
  STRIATE_QUEUE_OPTIONS
};
/// The same elements in another shape, of which one extent may be -1.
Array reshape(const Array& array, const Shape& shape, const ReshapeOptions& options = {});
/// One contiguous axis: a view where the array is contiguous in that order, else a copy.
Array ravel(const Array& array, Order order = Order::C, const QueueOptions& options = {});

Array permute_dims(const Array& array, const Dims& axes, const QueueOptions& options = {});
/// Reverses the axes.
Array transpose(const Array& array, const QueueOptions& options = {});
/// Swaps the last two axes.
Array matrix_transpose(const Array& array, const QueueOptions& options = {});
Array swapaxes(const Array& array, std::int64_t first, std::int64_t second,
               const QueueOptions& options = {});
Array moveaxis(const Array& array, const Dims& source, const Dims& destination,
               const QueueOptions& options = {});

Array expand_dims(const Array& array, const Dims& axes, const QueueOptions& options = {});
/// Drops the given axes of length 1, or all of them.
Array squeeze(const Array& array, const std::optional<Dims>& axes = {},
              const QueueOptions& options = {});
/// Reverses the given axes, or all of them.
Array flip(const Array& array, const std::optional<Dims>& axes = {},
           const QueueOptions& options = {});

/// Broadcasts the array to `shape`, as a read-only view.
Array broadcast_to(const Array& array, const Shape& shape, const QueueOptions& options = {});
Shape broadcast_shapes(std::span<const Shape> shapes);

/// The same bytes as another dtype. If the sizes differ, the last axis must be contiguous, and its
/// length changes.
Array reinterpret(const Array& array, DType dtype);
/// A view with any shape and strides, in bytes, that stay within the array's memory. A view that
/// may reach an element twice is read-only.
Array as_strided(const Array& array, const Shape& shape, const Dims& strides,
                 bool writeable = true);

/// Views of the parts of a complex array. The imaginary part of a real one is read-only zeros.
Array real(const Array& array, const QueueOptions& options = {});
Array imag(const Array& array, const QueueOptions& options = {});

}  // namespace striate
