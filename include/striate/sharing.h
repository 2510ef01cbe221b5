#pragma once

#include <memory>

#include "striate/array.h"

/// Memory that other code can reach.
///
/// Laziness would be wrong if someone else could write an input first. So an operation that touches
/// shared memory is submitted at once, and is complete on return if the host can reach that memory.
/// On CUDA it is ordered against the legacy default stream, in both directions.
namespace striate {

/// A description of strided memory that other code has allocated.
struct ForeignMemory {
  /// The first element.
  void* data;
  DType dtype;
  Shape shape;
  /// The strides, in bytes.
  Dims strides;
  /// The CPU, or a CUDA device.
  Device device;
  MemoryKind kind = MemoryKind::Device;
  bool writeable = true;
  /// Keeps the memory alive. It is dropped, outside all locks, once no array and no work in flight
  /// uses the memory.
  std::shared_ptr<void> owner = {};
};

/// An array over foreign memory, with no copy. It is read-only if its elements may overlap each
/// other. Throws BufferError if the address or a stride does not suit the dtype.
Array wrap(ForeignMemory memory);

/// An array over foreign memory that nothing else will touch again. It is as private and as lazy as
/// one of striate's own.
Array adopt(ForeignMemory memory);

/// An array over foreign memory, as `wrap` gives, except that the caller promises not to touch the
/// memory until `end`, so operations on the array stay lazy and fuse.
class Borrow {
 public:
  explicit Borrow(ForeignMemory memory);
  /// Ends the borrow, but cannot report a failure.
  ~Borrow();
  Borrow(const Borrow&) = delete;
  Borrow& operator=(const Borrow&) = delete;

  const Array& array() const { return array_; }
  /// Waits for the work on the memory. The array is shared from then on.
  void end();
  /// Ends the borrow as `end` does, but only starts the work, which goes on in the background. The
  /// memory must have an `owner`, which is kept until the work is done.
  void end_without_waiting();

 private:
  Array array_;
  /// Whether the destructor has anything to wait for.
  bool waits_ = true;
};

/// Keeps an array's memory alive, and shared, while other code holds its address.
///
/// All recorded work that reads or writes the storage is complete if the host can reach the memory,
/// and otherwise comes before later work on the device's default queue.
class Export {
 public:
  /// Throws BufferError if the device's memory has no address.
  explicit Export(Array array);
  ~Export();
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;

  const Array& array() const { return array_; }
  /// The address of the first element, or null if there is none.
  void* data() const { return data_; }

 private:
  Array array_;
  void* data_ = nullptr;
};

/// Returns the address of the first element. The effect is that of an `Export` that lasts as long
/// as the storage, since nothing says when the caller is done with the address.
void* raw_pointer(const Array& array);

bool host_can_reach(const Array& array);

/// Whether other code can reach the array's memory, so that operations on it are submitted at once.
bool is_shared(const Array& array);

/// The device and the kind of memory that an address belongs to.
struct PointerOwner {
  Device device;
  MemoryKind kind;
};
/// Asks CUDA whose memory an address is. Returns null if CUDA does not know the address.
std::optional<PointerOwner> find_cuda_pointer(const void* address);

}  // namespace striate
