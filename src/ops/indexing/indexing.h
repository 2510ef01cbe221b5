#pragma once

#include "runtime/errors/checks.h"
#include "striate/indexing.h"

/// What the functions that index by arrays share.
namespace striate::ops {

/// The shape of `ndim` axes that has `length` along one of them, and 1 along the others.
Shape along(int axis, std::int64_t length, int ndim);

/// An index, resolved into offsets from the elements of one slice.
struct Selection {
  /// A view of all that the index can reach.
  Array reach;
  /// The view that is selected when every index is zero.
  Array slice;
  /// The index arrays' common shape.
  Shape shape;
  /// An array of indices along one axis, and their bounds check if it is pending.
  struct Term {
    Array indices;
    std::int64_t extent;
    std::int64_t stride;
    runtime::SharedChecks pending_checks;
  };
  /// The offsets, which are int64 and count elements, are the sum of these terms.
  std::vector<Term> terms = {};
  /// The axis of the result at which `shape` starts.
  int place = 0;
  /// Bounds on the offsets, and whether they are known to differ.
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  bool distinct = false;

  /// The offsets for a slice of the first axis of `shape`, or else all of them.
  Array offsets(const std::optional<Index>& rows = {}) const;
  Shape result_shape() const;
  /// The slices at the offsets, in C order if `c_order` is set, and otherwise in NumPy's layout.
  Array gather(bool c_order) const;
};
/// Applies NumPy's rules to an index with arrays, and begins the checks of its bounds.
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

/// The integers as int64, with a check: if one lies outside [low, high), reading anything that is
/// computed from them raises the error of `make_error`.
Array checked(const Array& values, std::int64_t low, std::int64_t high,
              runtime::ErrorMaker make_error);

/// Likewise with ValueError, whose message has `{}` where the value goes. Floats are refused.
Array checked(const Array& values, std::int64_t low, std::int64_t high, const std::string& message);

}  // namespace striate::ops
