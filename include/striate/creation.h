#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "striate/array.h"

/// Functions that make new arrays, and that convert or copy existing ones.
namespace striate {

/// NumPy's `order`. `A` and `K` follow an existing array; where there is none they mean `C`.
enum class Order : std::uint8_t { C, F, A, K };

/// The dtype, device, layout and kind of memory of a new array.
struct CreateOptions {
  std::optional<DType> dtype = {};
  std::optional<Device> device = {};
  Order order = Order::K;
  /// By default `MemoryKind::Device`, or the kind of the array that is converted or imitated.
  std::optional<MemoryKind> memory = {};
  STRIATE_QUEUE_OPTIONS
};

/// Copies elements of `dtype` that lie in C order in host memory, and converts them as asked.
Array from_host(const void* data, DType dtype, const Shape& shape,
                const CreateOptions& options = {});

/// Returns `array` itself if it already has what `options` asks for, else a converted copy.
Array asarray(const Array& array, const CreateOptions& options = {});

template <Element T>
Array asarray(std::span<const T> values, const CreateOptions& options = {}) {
  const Shape shape{static_cast<std::int64_t>(values.size())};
  return from_host(values.data(), dtype_of<T>(), shape, options);
}
template <Element T>
Array asarray(std::initializer_list<T> values, const CreateOptions& options = {}) {
  return asarray(std::span(values.begin(), values.end()), options);
}
template <Element T>
Array asarray(const std::vector<T>& values, const CreateOptions& options = {}) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::vector<std::uint8_t> bytes(values.begin(), values.end());
    const Shape shape{static_cast<std::int64_t>(bytes.size())};
    return from_host(bytes.data(), DType::Bool, shape, options);
  } else {
    return asarray(std::span(values), options);
  }
}

Array empty(const Shape& shape, const CreateOptions& options = {});
Array zeros(const Shape& shape, const CreateOptions& options = {});
Array ones(const Shape& shape, const CreateOptions& options = {});
Array full(const Shape& shape, const Operand& value, const CreateOptions& options = {});

Array empty_like(const Array& like, const CreateOptions& options = {});
Array zeros_like(const Array& like, const CreateOptions& options = {});
Array ones_like(const Array& like, const CreateOptions& options = {});
Array full_like(const Array& like, const Operand& value, const CreateOptions& options = {});

Array arange(const Scalar& stop, const CreateOptions& options = {});
Array arange(const Scalar& start, const Scalar& stop, const Scalar& step = 1,
             const CreateOptions& options = {});

struct LinspaceOptions {
  bool endpoint = true;
  std::optional<DType> dtype = {};
  std::optional<Device> device = {};
  std::optional<MemoryKind> memory = {};
  STRIATE_QUEUE_OPTIONS
};
/// Evenly spaced samples, along a new first axis. `start` and `stop` broadcast against each other.
Array linspace(const Operand& start, const Operand& stop, std::int64_t count = 50,
               const LinspaceOptions& options = {});

/// Converts to `dtype`. The result is always a new array.
Array astype(const Array& array, DType dtype, Order order = Order::K,
             const QueueOptions& options = {});
Array copy(const Array& array, Order order = Order::K, const QueueOptions& options = {});

}  // namespace striate
