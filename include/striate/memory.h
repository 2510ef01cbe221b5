#pragma once

#include <functional>
#include <optional>
#include <ranges>
#include <string>
#include <variant>

#include "striate/array.h"

/// Explicit control of memory: allocations, the buffers that queues copy, pinning and the pools.
namespace striate {

struct MemoryOptions {
  MemoryKind kind = MemoryKind::Device;
  std::optional<Device> device = {};
};

/// A run of elements in one allocation, with no shape. Copies, slices and views share it.
class Memory {
 public:
  /// Allocates `length` elements, whose values are undefined.
  explicit Memory(std::int64_t length, DType dtype = DType::UInt8,
                  const MemoryOptions& options = {});
  /// The memory of a contiguous array, in memory order.
  explicit Memory(const Array& array);

  std::int64_t size() const { return elements_.size(); }
  std::int64_t nbytes() const { return elements_.nbytes(); }
  DType dtype() const { return elements_.dtype(); }
  MemoryKind kind() const { return elements_.memory_kind(); }
  Device device() const { return elements_.device(); }

  /// A slice with step 1.
  Memory operator[](const Index& range) const;
  /// An array in C order over the first bytes, which must be aligned for the dtype. One extent may
  /// be -1. With no shape it has one axis, and covers all the bytes.
  Array view(DType dtype, const std::optional<Shape>& shape = {}) const;
  const Array& elements() const { return elements_; }

  /// Bytes that let another process on this machine open CUDA device memory. Waits for the work on
  /// the memory; after that the processes order their accesses themselves. Keep the memory alive
  /// while another process has it open.
  std::string ipc_handle() const;
  static Memory open_ipc(const std::string& handle, Device device = default_device());

 private:
  Array elements_;
};

/// Memory of the host, which striate does not own.
struct HostBuffer {
  void* data = nullptr;
  std::int64_t itemsize = 1;
  Shape shape = {};
  /// The strides, in bytes.
  Dims strides = {};
  /// For an array, the name of its dtype: `name(dtype)` for one of ours in native byte order, and
  /// any other text for others. Empty for a buffer that is not an array.
  std::string type = {};
  bool writeable = true;
  /// Keeps the memory alive. It is held until a copy no longer needs the memory.
  std::shared_ptr<void> owner = {};
};

/// The source or the destination of a copy: an array, a `Memory` or host memory.
class Buffer {
 public:
  Buffer(Array array) : value_(std::move(array)) {}
  Buffer(Memory memory) : value_(std::move(memory)) {}
  Buffer(HostBuffer host) : value_(std::move(host)) {}
  /// The bytes of a vector, a span or the like.
  template <std::ranges::contiguous_range Range>
  Buffer(Range&& range)
      : Buffer(HostBuffer{
            .data = const_cast<void*>(static_cast<const void*>(std::data(range))),
            .shape = {static_cast<std::int64_t>(std::size(range) * sizeof(*std::data(range)))},
            .strides = {1},
            .writeable = !std::is_const_v<std::remove_pointer_t<decltype(std::data(range))>>}) {}

  const std::variant<Array, Memory, HostBuffer>& value() const { return value_; }

 private:
  std::variant<Array, Memory, HostBuffer> value_;
};

/// Pins existing host memory for the lifetime of this object, so that a device copies it directly
/// and without blocking the host. On the CPU device there is nothing to do.
class Pin {
 public:
  Pin(void* data, std::int64_t nbytes, Device device = default_device());
  /// Waits for the device, and unpins the memory.
  ~Pin();
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;

 private:
  void* data_;
  Device device_;
};

/// Gives the pools' free blocks back to the system, once the work on them is done.
void trim();

/// Caps the device memory that a device's pool holds, in use or free. Null lifts the cap.
void set_memory_limit(Device device, std::optional<std::int64_t> nbytes);
std::optional<std::int64_t> memory_limit(Device device);

/// Gives device memory of at least `nbytes`, aligned to 16 bytes and ready for any queue, or null
/// if there is none. The last copy of the pointer frees it. An allocator must not call striate.
using Allocator = std::function<std::shared_ptr<void>(std::int64_t nbytes)>;
/// Makes the pool take new device memory from `allocator`, or from the driver again if `allocator`
/// is empty.
void set_allocator(Device device, Allocator allocator);

}  // namespace striate
