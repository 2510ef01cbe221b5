#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <span>
#include <vector>

#include "striate/device.h"
#include "striate/dims.h"
#include "striate/dtype.h"
#include "striate/index.h"
#include "striate/queue.h"
#include "striate/scalar.h"

/// The array type, and the functions that start or finish recorded work.
namespace striate {

class Layout;
class Operand;
namespace runtime {
struct Storage;
}

/// The part of NumPy's `flags` that describes an array's layout and whether it may be written.
struct Flags {
  bool c_contiguous;
  bool f_contiguous;
  bool writeable;
};

/// A strided view of a storage on one device. Copies share the storage.
///
/// Operations are recorded, and run when a result is needed. Different threads may use arrays
/// that share a storage at the same time.
class Array {
 public:
  Array(std::shared_ptr<runtime::Storage> storage, std::shared_ptr<const Layout> layout,
        DType dtype, std::int64_t offset = 0, bool writeable = true)
      : storage_(std::move(storage)),
        layout_(std::move(layout)),
        offset_(offset),
        dtype_(dtype),
        writeable_(writeable) {}
  Array(const Array&) = default;
  Array(Array&&) noexcept = default;
  ~Array() = default;

  /// Assigning to a named array rebinds the name, as in Python.
  Array& operator=(const Array&) & = default;
  Array& operator=(Array&&) & noexcept = default;
  /// Assigning to a temporary view stores into it: `a(slice(1, -1), all) = b + 1`.
  void operator=(const Operand& value) &&;  // NOLINT(misc-unconventional-assign-operator)

  DType dtype() const { return dtype_; }
  const Shape& shape() const;
  int ndim() const { return shape().size(); }
  std::int64_t size() const;
  std::int64_t nbytes() const { return size() * itemsize(dtype_); }
  /// The strides in bytes, as in NumPy.
  Dims strides() const;
  Flags flags() const;
  Device device() const;
  MemoryKind memory_kind() const;
  /// Starts the work that last wrote this array's storage, if it is still lazy, and returns the
  /// event of its end.
  Event event() const;

  /// NumPy's basic indexing. The result is always a view, also when it has no axes.
  Array index(std::span<const Index> indices) const;
  template <class... Indices>
  Array operator()(const Indices&... indices) const {
    return index(std::array<Index, sizeof...(Indices)>{Index(indices)...});
  }

  /// Broadcasts `value` and stores it in this view, as Python's `a[...] = value`.
  void assign(const Operand& value, const QueueOptions& options = {}) const;

  /// Returns a copy on `device`, or this array if it is there already.
  Array to_device(Device device, const QueueOptions& options = {}) const;

  /// Waits for the values and writes them in C order to `nbytes()` bytes of host memory.
  void copy_to_host(void* destination, const QueueOptions& options = {}) const;
  /// The values in C order, cast to `T`.
  template <Element T>
  std::vector<T> to_vector() const {
    // std::vector<bool> has no bytes to write to.
    std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> values(size());
    read_as(dtype_of<T>(), values.data());
    if constexpr (std::is_same_v<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }
  /// The only element, cast to `T`.
  template <Element T>
  T item() const {
    require_one_element();
    return to_vector<T>()[0];
  }

  // The array's representation, for use inside the library.
  const std::shared_ptr<runtime::Storage>& storage() const { return storage_; }
  const std::shared_ptr<const Layout>& layout() const { return layout_; }
  /// Bytes from the start of the storage to the first element.
  std::int64_t offset() const { return offset_; }
  bool writeable() const { return writeable_; }

 private:
  void read_as(DType dtype, void* destination) const;
  void require_one_element() const;

  std::shared_ptr<runtime::Storage> storage_;
  std::shared_ptr<const Layout> layout_;
  std::int64_t offset_;
  DType dtype_;
  bool writeable_;
};

/// An argument that is an array or a number. An `Operand` borrows its array, so use one only as a
/// parameter.
class Operand {
 public:
  Operand(const Array& array) : array_(&array) {}
  Operand(const Scalar& scalar) : scalar_(scalar) {}
  template <Element T>
  Operand(T value) : scalar_(value) {}

  /// The array, or null if the operand is a number.
  const Array* array() const { return array_; }
  const Scalar& scalar() const { return scalar_; }
  DType dtype() const { return array_ != nullptr ? array_->dtype() : scalar_.dtype(); }
  bool weak() const { return array_ == nullptr && scalar_.weak(); }

 private:
  const Array* array_ = nullptr;
  Scalar scalar_ = false;
};

/// Prints the values, with the middle of long axes left out.
std::ostream& operator<<(std::ostream& stream, const Array& array);

/// Starts all recorded work on every queue.
void flush();
/// Finishes all recorded work on every queue.
void wait();
/// Finishes the work that these arrays need.
void wait(std::span<const Array> arrays);
template <std::same_as<Array>... More>
void wait(const Array& first, const More&... more) {
  wait(std::array<Array, 1 + sizeof...(More)>{first, more...});
}

}  // namespace striate
