#pragma once

#include <span>
#include <vector>

#include "striate/array.h"

/// Coordinate grids.
namespace striate {

/// With `IJ` a grid's axes are in the order of its coordinates. `XY` swaps the first two, so that x
/// runs along the rows of an image.
enum class Indexing : std::uint8_t { XY, IJ };

struct MeshOptions {
  /// False gives views where possible. The views of a grid that is not sparse are read-only.
  bool copy = true;
  /// Whether each result has length 1 along all axes but its own, and is left to broadcast.
  bool sparse = false;
  Indexing indexing = Indexing::XY;
  STRIATE_QUEUE_OPTIONS
};

/// The coordinates of every point of a grid, given those along each axis, which are flattened:
/// `meshgrid(std::array{x, y})`.
std::vector<Array> meshgrid(std::span<const Array> coordinates, const MeshOptions& options = {});

}  // namespace striate
