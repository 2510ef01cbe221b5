#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "striate/dims.h"
#include "striate/dtype.h"

/// The start of a `.npy` file, as `numpy.lib.format` defines it: a magic string, a version, a
/// length, and that much text of a Python dictionary. The elements follow it, packed.
namespace striate::ops {

/// What a header says about the elements that follow it.
struct NpyHeader {
  DType dtype = DType::Float64;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape = {};
};

/// Writes format 1.0, whose length field is large enough for any shape.
std::string format_npy_header(const NpyHeader& header);

/// `read(count)` gives the file's next bytes, and fewer than `count` only at its end. No more is
/// read than the header. Throws ValueError with a reason that names neither the caller nor the
/// file.
NpyHeader read_npy_header(const std::function<std::string(std::size_t count)>& read);

}  // namespace striate::ops
