#pragma once

#include <cstdint>
#include <optional>

#include "bindings/module.h"
#include "striate/sharing.h"

// Strided memory that a Python object owns. The buffer protocol describes it directly, and the
// other protocols reduce to the same terms.
namespace striate::python {

/// The buffer of an object that has one, as memory of the CPU device.
ForeignMemory import_buffer(nb::handle object);

/// The bytes that a layout's elements span, counted from its first element. Both ends are 0 if
/// there are no elements.
struct ByteRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// A layout as another library describes it, which has been checked.
struct ForeignLayout {
  /// `steps` are the strides in multiples of `unit` bytes, or null for C order. Throws BufferError,
  /// in the name of `protocol`, if no array can have this layout.
  ForeignLayout(const char* protocol, DType dtype, Shape extents, const std::optional<Dims>& steps,
                std::int64_t unit);

  bool empty() const { return range.begin == range.end; }

  Shape shape;
  /// In bytes.
  Dims strides;
  ByteRange range;
};

/// Rethrows the error of this thread's failed request for the array's buffer, if the same Python
/// instruction is still running. NumPy and mpi4py drop the error of a request for a buffer and try
/// another protocol, which must raise it again: an error that waited for a read is raised only
/// once.
void repeat_buffer_failure(const Array& array);

}  // namespace striate::python
