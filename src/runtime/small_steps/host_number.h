#pragma once

#include "core/constant.h"
#include "striate/array.h"

namespace striate::runtime {

/// What a 0-d array on a CPU would hold, with no array.
struct HostNumber {
  /// The others are not the same in memory and in a launch's words.
  static bool suits(DType dtype) { return dtype != DType::Float16 && dtype != DType::Complex64; }

  DeviceState* device;
  DType dtype;
  Constant value;
};

/// Gives the value of an array, if it is the one that its storage holds. It needs no lock.
bool read_held_value(const Array& array, Constant& value);

}  // namespace striate::runtime
