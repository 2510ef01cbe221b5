#pragma once

#include <optional>
#include <vector>

#include "core/promotion.h"
#include "striate/scalar.h"

namespace striate::trace {

/// The type of a variable at one place in a kernel: the promotion of the assignments that reach it.
struct HeldType {
  DType dtype;
  bool weak;
  /// The extremes of the weak integer literals among those assignments, which must fit the dtype.
  Scalar least = 0;
  Scalar greatest = 0;
  /// Whether some path gets here with no assignment.
  bool may_be_unset = false;

  /// Promotes this type with another, and returns whether it changed.
  bool join(const HeldType& other);
};

/// Joins a variable's types on two paths, either of which may have no assignment.
void join_paths(std::optional<HeldType>& type, const std::optional<HeldType>& other);

/// The types of all variables at one place.
struct Types {
  /// False after a jump, and where no path has arrived yet.
  bool reached = false;
  /// By the variable's number. Absent where no assignment reaches.
  std::vector<std::optional<HeldType>> of = {};

  /// Adds the paths that reach another place.
  void join(const Types& other);
  /// Goes on with the types of the paths that meet here. If there are none, what follows is dead.
  void resume(Types met);
};

}  // namespace striate::trace
