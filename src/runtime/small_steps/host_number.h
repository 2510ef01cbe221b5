#pragma once

#include "core/constant.h"
#include "striate/array.h"

namespace striate::runtime {

/// What a 0-d array on a CPU would hold, with no array.
struct HostNumber {
  /// Float16 and Complex64 have different bits in memory and in a launch's words.
  static bool suits(DType dtype) { return dtype != DType::Float16 && dtype != DType::Complex64; }

  DeviceState* device;
  DType dtype;
  Constant value;
};

/// Reads an array's value if it lies inside the `Storage` itself, and returns whether it does.
/// Needs no lock.
bool read_held_value(const Array& array, Constant& value);

}  // namespace striate::runtime
