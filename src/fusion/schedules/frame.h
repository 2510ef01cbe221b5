#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "fusion/schedules/reducer.h"

namespace striate::fusion {

/// One iteration of a loop, as IR values.
struct Point {
  std::vector<Value> coordinates;
  /// The element's flat index in the loop, where a reduction needs that.
  Value position = {};
  /// False for padding.
  Value mask = {};

  /// On a CPU: the lane counter, which adds to the coordinate on `lane_axis`.
  Value lane = {};
  int lane_axis = -1;
  /// On a CPU: terms that were computed before the lane loop, with their values here.
  std::vector<std::pair<int, Number>> known = {};

  /// On a GPU: the coordinates at which this point's pack starts, the point's index in the pack,
  /// and whether the whole pack is free of padding.
  std::vector<Value> pack_start = {};
  int pack_index = 0;
  Value pack_mask = {};
};

/// Emits the IR that evaluates terms at one point of a loop, and remembers their values. Its parent
/// is the frame of the enclosing loop, and must outlive it.
class Frame {
 public:
  /// `parent` is null for the kept loop.
  Frame(Context& context, Frame* parent, int loop, Point point);

  const Number& value(int term);
  void set(int term, const Number& value) { values_[term] = value; }
  /// Evaluates the parts of `roots` that do not need an inner loop. Call it before opening one:
  /// values made inside a loop cannot be used after it.
  void prepare(std::span<const int> roots);

  /// The values of a wide Call for one run of neighbours. `number` is their `position / width`.
  std::vector<Value> call_wide(const Term& term, Value number);

  /// The offset of the element that a pattern reaches at this point, in lane 0.
  Value offset(int pattern) const { return offset(pattern, false); }
  const Point& point() const { return point_; }
  /// True if neither this point nor the points of the enclosing loops are padding.
  Value mask() const;

  /// Evaluates and stores the outputs at one or more packs of points. All loads come first, so that
  /// they are in flight together and updates in place are correct.
  static void store(std::span<Frame> frames, std::span<const Output> outputs, Value mask = {});

  /// The samples that a Reduce term takes from these frames, combined.
  static State reduce(std::span<Frame> frames, int term);

  /// Does all the work of a kernel whose reductions are serial, at these points of the kept loop.
  static void complete(std::span<Frame> frames);

  using Visit = std::function<void(std::span<Frame>)>;

 private:
  Number compute(int id);
  Number call(const Term& term);
  Number pick_neighbour(const Term& term);
  Number load(int pattern) const;
  Value load_part(int pattern, int which) const;
  Number gather(int pattern, Value further) const;
  Number search(const Term& term);
  void check(const Output& output, Value mask);
  Value position(int pattern) const;
  static void store_pack(std::span<Frame> pack, const Output& output, Value mask);
  void store_part(int pattern, int which, Value value, Value mask) const;

  /// Visits a short loop: all at once if it is unrolled, else one element on each turn.
  void traverse(int loop, const Visit& visit);
  void reduce_serially(int loop, std::span<const int> terms);

  Value offset(int pattern, bool of_pack) const;
  /// The masks of the loops that the pattern moves along. Leaving out the other loops' masks lets a
  /// load be shared and hoisted.
  Value load_mask(int pattern, bool of_pack) const;
  /// The innermost frame, from this one out, that passes a test; or null.
  const Frame* enclosing(bool (*test)(const Frame&)) const;
  const Frame* with_lanes() const;
  const Frame* with_pack() const;

  Context* context_;
  Frame* parent_;
  int loop_;
  /// The loops from the outermost to this one, as a bit for each.
  std::uint64_t open_;
  Point point_;
  std::vector<std::optional<Number>> values_;
};

/// The value of a Locate node.
Value locate(Value index, Value extent, Value stride);

/// Adds the frames of the pack that starts at element `first` of a loop that ends at `end`.
void add_pack(std::vector<Frame>& frames, Context& context, Frame* parent, int loop, Value first,
              Value end);

}  // namespace striate::fusion
