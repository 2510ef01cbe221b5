#pragma once

#include "striate/indexing.h"
#include "striate/reduction.h"

/// Arrays with slices added or removed.
namespace striate {

/// A copy with `values` inserted before the slices at `positions`, which are integers or a mask.
/// One position takes all the values, and several take one slice of them each.
Array insert(const Array& x, const Array& positions, const Array& values, std::int64_t axis,
             const QueueOptions& options = {});

/// NumPy's `delete`: a copy without the slices that an integer, a slice, integers or a mask name.
Array erase(const Array& x, const Selector& which, std::int64_t axis,
            const QueueOptions& options = {});

struct TrimOptions {
  Axes axis = {};
  bool front = true;
  bool back = true;
  STRIATE_QUEUE_OPTIONS
};

/// A view without the slices of zeros at the ends of the axes. The call waits for the device to
/// find them.
Array trim_zeros(const Array& x, const TrimOptions& options = {});

}  // namespace striate
