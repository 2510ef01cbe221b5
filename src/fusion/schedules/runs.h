#pragma once

#include "fusion/schedules/frame.h"

namespace striate::fusion {

/// Emits lane loops, along a loop's innermost axis, that cover the elements in `range`. The last
/// `skipped` axes are left out of the numbering and of the points. `body` gets the point of each
/// lane loop, and how many elements came before that run. For a nested loop, `parent` is the frame
/// of the enclosing loop.
void for_each_run(Context& context, int loop, Context::Range range,
                  const std::function<void(Point, Value done)>& body, int skipped = 0,
                  Frame* parent = nullptr);

/// The range of piece number `piece`, when `total` elements are cut into pieces of `length`.
inline Context::Range piece_range(Value piece, Value length, Value total) {
  return {piece * length, min(piece * length + length, total)};
}

}  // namespace striate::fusion
