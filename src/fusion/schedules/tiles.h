#pragma once

#include "fusion/schedules/frame.h"

namespace striate::fusion {

/// One group's tile of a transposing kernel. Its rows lie along the tile axis and its columns along
/// the innermost one. The transposed inputs pass through stages, written by rows and read by
/// columns.
class Tile {
 public:
  Tile(Context& context, int rows, int columns, int pitch);

  /// How many of the tile's rows and columns lie inside the array.
  Value rows() const { return rows_; }
  Value columns() const { return columns_; }
  Point point(Value row, Value column) const;

  /// Copies the transposed inputs at a point into the stages. Any lanes run along the rows.
  void stage(Frame& frame, Value row, Value column) const;
  /// Gives a frame the transposed inputs, from the stages. Any lanes run along the columns.
  void fetch(Frame& frame, Value row, Value column) const;

 private:
  int pitch_;
  int row_axis_;
  std::vector<Value> corner_;
  Value rows_;
  Value columns_;
  std::vector<std::pair<int, Stage>> stages_;
};

}  // namespace striate::fusion
