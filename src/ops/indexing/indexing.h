#pragma once

#include "runtime/errors/checks.h"
#include "striate/indexing.h"

/// What the functions that index by arrays share.
namespace striate::ops {

/// The shape of `ndim` axes that has `length` along one of them, and 1 along the others.
Shape along(int axis, std::int64_t length, int ndim);

/// An index, resolved into offsets from the elements of one slice.
struct Selection {
  /// All that the index can reach.
  Array reach;
  /// What one index of all zeros selects.
  Array slice;
  /// The index arrays' common shape.
  Shape shape;
  /// An array of indices along one axis, and their check if it is open.
  struct Term {
    Array indices;
    std::int64_t extent;
    std::int64_t stride;
    runtime::SharedChecks pending_checks;
  };
  /// The offsets are the sum of these. They are int64, and count elements.
  std::vector<Term> terms = {};
  /// The axis of the result at which that shape stands.
  int place = 0;
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  bool distinct = false;

  /// Those of a slice of the first axis, or all.
  Array offsets(const std::optional<Index>& rows = {}) const;
  Shape result_shape() const;
  /// The slices at the offsets. With `c_order` it lies so, and otherwise as NumPy's would.
  Array gather(bool c_order) const;
};
Selection select(std::string_view operation, const Array& x, const Selectors& selectors);

/// If the index has one array, and that is a mask: the view that its other entries select, and the
/// mask with the view's axes. `trailing` counts the view's axes after the mask's.
struct Masked {
  Array view;
  Array mask;
  int trailing;
};
std::optional<Masked> lone_mask(const Array& x, const Selectors& selectors);

/// `take_along_axis` for indices that are known to be in range, and that broadcast against x.
Array take_trusted(const Array& x, const Array& indices, int axis);

/// The integers as int64. If one lies outside [low, high), what is made from them cannot be read.
Array checked(const Array& values, std::int64_t low, std::int64_t high,
              runtime::ErrorMaker make_error);

/// Likewise with ValueError, whose message has `{}` where the value goes. Floats are refused.
Array checked(const Array& values, std::int64_t low, std::int64_t high, const std::string& message);

}  // namespace striate::ops
