#include "fusion/specialise.h"

#include <map>
#include <utility>

#include "fusion/schedules/reduction_group.h"
#include "ir/scalar/number.h"

namespace striate::fusion {
namespace {

/// Below this many elements a GPU's time is all launch overhead, so one plain kernel serves every
/// alignment.
constexpr std::int64_t kLarge = 1 << 16;
/// Cost units in one group on a CPU: about ten microseconds.
constexpr std::int64_t kGroupCost = 1 << 18;
/// A function with a loop costs at least this much, which keeps a GPU's item to one copy of it.
constexpr int kLoopCost = 512;
constexpr int kShortAxis = 16;
constexpr int kMostUnrolledCost = 512;
constexpr int kMostTransposed = 4;
/// An output of this size has left a CPU's caches before anything reads it.
constexpr double kStreamedBytes = 32 << 20;
/// A launch runs in bands only if it waits for memory, and has rows enough to share out.
constexpr int kMostBandedCostPerByte = 16;
constexpr int kLeastBandedRows = 32;
/// A banded launch's group takes whole rows, about so many bytes of each array.
constexpr std::int64_t kBandedGroupBytes = 8 << 10;
/// A CPU sums so many rows at once, from streams of at least so many elements. Each row has its own
/// copy of the expression, so that must be short.
constexpr int kSummedRows = 4;
constexpr int kSummedStream = 1 << 13;
constexpr int kMostSummedCost = 32;
constexpr int kMostSums = 2;
constexpr int kLeastSummedSide = 128;
/// The most values in the state of a reduction. A split kernel has a buffer for each.
constexpr int kLargestState = 5;

class Specialiser {
 public:
  Specialiser(const Group& group, const Tape& tape, const device::Target& target)
      : group_(group),
        nest_(group.nest),
        tape_(tape),
        target_(target),
        spec_(launch_.spec),
        schedule_(spec_.schedule) {
    schedule_.simt = target.simt;
    if (target.simt) set_team(1);
    launch_.reason = group.reason;
    launch_.shape = take(nest_.extents, nest_.outer_axes());
    for (int loop = 0; loop < nest_.loop_count; ++loop) add_loop(loop);
    for (const Access& access : nest_.accesses) add_pattern(access);
    add_terms();
    launch_.bytes = bytes_moved();
    launch_.origin = tape.nodes[group.node].origin;
    if (target.simt && fits_32_bits()) schedule_.index_type = DType::Int32;
  }

  Specialised finish(int scratch) && {
    if (group_.strategy.kind != Strategy::Kind::Serial) {
      schedule_reduction();
    } else if (!try_tiles()) {
      schedule_.simt ? schedule_gpu_map() : schedule_cpu_map();
    }
    if (!schedule_.simt) mark_streamed();
    if (!schedule_.simt && suits_bands()) add_footprint();
    spec_.size_count = static_cast<int>(launch_.sizes.size());
    Specialised result;
    if (schedule_.split) result.scratch_bytes = bind_states(scratch);
    result.launches.push_back(launch_);
    if (schedule_.split) {
      schedule_combine();
      result.launches.push_back(std::move(launch_));
    }
    return result;
  }

 private:
  Size word(std::int64_t value) {
    launch_.sizes.push_back(static_cast<std::uint64_t>(value));
    return {.word = static_cast<int>(launch_.sizes.size()) - 1};
  }

  void set_team(int team) {
    schedule_.team = team;
    schedule_.group_size = static_cast<std::int16_t>(std::max(team, group_size(target_)));
  }

  /// Merges neighbouring axes that every access walks as one.
  void add_loop(int id) {
    Loop loop{.first = extents_.size()};
    std::int64_t total = 1;
    for (const std::int64_t axis : nest_.axes_of(id)) {
      const std::int64_t extent = nest_.extents[axis];
      const auto continues = [&](const Access& access) {
        return access.stride(axes_.back()) == access.stride(axis) * extent;
      };
      if (total > 1 && std::all_of(nest_.accesses.begin(), nest_.accesses.end(), continues)) {
        extents_.back() *= extent;
        axes_.back() = axis;
      } else {
        extents_.push_back(extent);
        axes_.push_back(axis);
      }
      total *= extent;
    }
    if (id == kKeptLoop && total == 1) {
      extents_.push_back(1);
      axes_.push_back(-1);
    }
    loop.count = extents_.size() - loop.first;
    const bool unrolled = id != kKeptLoop && total <= kUnrolled;
    const auto size = [&](std::int64_t value) {
      return unrolled ? Size{.constant = static_cast<int>(value)} : word(value);
    };
    loop.total = size(total);
    for (int axis = loop.first; axis <= loop.inner(); ++axis) {
      spec_.extents.push_back(loop.count == 1 ? loop.total : size(extents_[axis]));
    }
    spec_.loops.push_back(loop);
    totals_.push_back(total);
  }

  void add_pattern(const Access& access) {
    Pattern pattern{.dtype = access.dtype};
    if (access.storage < 0) pattern.start = word(access.offset);
    Dims strides;
    for (const std::int64_t axis : axes_) strides.push_back(axis < 0 ? 0 : access.stride(axis));

    // Accesses that walk alike share their stride words, and so their index arithmetic.
    std::size_t twin = 0;
    while (twin < strides_.size() && strides_[twin] != strides) ++twin;
    for (int axis = 0; axis < strides.size(); ++axis) {
      const bool plain = strides[axis] == 0 || strides[axis] == 1;
      const Size size = twin < strides_.size() ? spec_.stride(static_cast<int>(twin), axis)
                        : plain                ? Size{.constant = static_cast<int>(strides[axis])}
                                               : word(strides[axis]);
      spec_.strides.push_back(size);
    }
    for (std::size_t other = 0; other < strides_.size(); ++other) {
      if (nest_.accesses[other].same_place(access)) pattern.buffer = spec_.patterns[other].buffer;
    }
    if (access.storage >= 0 && pattern.buffer < 0) {
      pattern.buffer =
          add_buffer(ir::memory_type(access.dtype), {access.storage, access.anchor, access.offset});
    }
    strides_.push_back(strides);
    spec_.patterns.push_back(pattern);
  }

  int add_buffer(DType type, const Binding& binding) {
    spec_.buffers.push_back(type);
    launch_.buffers.push_back(binding);
    return static_cast<int>(spec_.buffers.size()) - 1;
  }

  void add_terms() {
    spec_.terms = nest_.terms;
    spec_.outputs = group_.outputs;
    for (const Output& output : spec_.outputs) spec_.patterns[output.access].written = true;
    for (Term& term : spec_.terms) {
      cost_ += cost(term);
      if (term.kind == Term::Kind::Call) {
        spec_.functions.push_back(tape_.functions[term.source]);
        term.source = static_cast<int>(spec_.functions.size()) - 1;
        if (spec_.functions.back()->has_loops) cost_ += kLoopCost;
        if (const int id = spec_.wide_position(term); id >= 0) wide_positions_.push_back(id);
      }
      if (term.kind != Term::Kind::Constant) continue;
      launch_.constants.push_back(std::exchange(term.source, 0));
    }
    cost_ += 2 * std::ssize(spec_.outputs);
    // An estimate that treats every short reduction as if it held the whole expression.
    std::int64_t longest = 1;
    for (int loop = kReducedLoop + 1; loop < totals_.size(); ++loop) {
      longest = std::max(longest, totals_[loop]);
    }
    cost_ *= longest;
  }

  /// Accesses to one storage share cache lines, as a stencil's do, so only the largest counts.
  std::int64_t bytes_moved() const {
    std::map<std::pair<int, bool>, double> largest;
    const auto note = [&](int id, bool writes) {
      const Access& access = nest_.accesses[id];
      double bytes = access.storage < 0 ? 0 : itemsize(access.dtype);
      for (int axis = 0; axis < extents_.size(); ++axis) {
        if (strides_[id][axis] != 0 || access.indirect)
          bytes *= static_cast<double>(extents_[axis]);
      }
      double& most = largest[{access.storage, writes}];
      most = std::max(most, bytes);
    };
    for (const Term& term : nest_.terms) {
      if (term.has_access()) note(term.source, false);
    }
    for (const Output& output : group_.outputs) note(output.access, true);
    double total = 0;
    for (const auto& entry : largest) total += entry.second;
    return static_cast<std::int64_t>(std::min(total, 0x1p62));
  }

  void mark_streamed() {
    for (const Output& output : spec_.outputs) {
      const Access& access = nest_.accesses[output.access];
      const auto loads_it = [&](const Term& term) {
        return term.has_access() && nest_.accesses[term.source].storage == access.storage;
      };
      double bytes = itemsize(access.dtype);
      for (int axis = 0; axis < extents_.size(); ++axis) {
        if (strides_[output.access][axis] != 0) bytes *= static_cast<double>(extents_[axis]);
      }
      const int buffer = spec_.patterns[output.access].buffer;
      if (bytes >= kStreamedBytes && buffer >= 0 && buffer < 32 &&
          std::ranges::none_of(nest_.terms, loads_it))
        schedule_.streamed |= 1U << buffer;
    }
  }

  bool suits_bands() const {
    if (schedule_.grain.known() || schedule_.split ||
        std::ranges::any_of(nest_.accesses, &Access::indirect) ||
        std::ranges::count(nest_.terms, Term::Kind::Check, &Term::kind) > 0)
      return false;
    const double work = static_cast<double>(cost_) * static_cast<double>(totals_[kKeptLoop]) *
                        static_cast<double>(totals_[kReducedLoop]);
    return work <= kGroupCost ||
           (extents_[0] >= kLeastBandedRows &&
            work <= kMostBandedCostPerByte * static_cast<double>(launch_.bytes));
  }

  /// Its rows are the outermost axis.
  void add_footprint() {
    const std::int64_t rows = extents_[0];
    std::int64_t row_length = 1;
    for (int axis = 1; axis < spec_.loops[kKeptLoop].count - schedule_.short_axes; ++axis)
      row_length *= extents_[axis];
    const auto grain = static_cast<std::int64_t>(launch_.sizes[schedule_.grain.word]);
    device::Footprint footprint{rows, row_length, grain, launch_.bytes};
    std::int64_t longest_step = 1;
    for (std::size_t id = 0; id < strides_.size(); ++id) {
      const Pattern& pattern = spec_.patterns[id];
      if (pattern.buffer < 0) continue;
      const int size = itemsize(pattern.dtype);
      device::Footprint::Access access{pattern.buffer, pattern.written, 0, size,
                                       std::max<std::int64_t>(strides_[id][0], 0) * size};
      for (int axis = access.step > 0 ? 1 : 0; axis < extents_.size(); ++axis) {
        const std::int64_t span = strides_[id][axis] * (extents_[axis] - 1) * size;
        (span < 0 ? access.low : access.high) += span;
      }
      longest_step = std::max(longest_step, access.step);
      footprint.accesses.push_back(access);
    }
    if (schedule_.kind == Schedule::Kind::Map && schedule_.short_axes == 0 &&
        wide_positions_.empty())
      footprint.grain = row_length * ceil_div(kBandedGroupBytes, longest_step);
    launch_.footprint = std::move(footprint);
  }

  bool fits_32_bits() const {
    // Half of Int32's range, to allow for the padding of the last group and for complex parts.
    constexpr std::int64_t limit = std::int64_t{1} << 30;
    if (totals_[kKeptLoop] >= limit || totals_[kReducedLoop] >= limit) return false;
    for (std::size_t pattern = 0; pattern < strides_.size(); ++pattern) {
      const Access& access = nest_.accesses[pattern];
      std::int64_t reach = access.storage < 0 ? access.offset : 0;
      for (int axis = 0; axis < extents_.size(); ++axis) {
        reach += std::abs(strides_[pattern][axis]) * (extents_[axis] - 1);
      }
      if (reach >= limit) return false;
    }
    return true;
  }

  /// Marks the patterns that can move `pack` elements along the loop at once.
  bool mark_packed(int loop_id, int pack) {
    const Loop& loop = spec_.loops[loop_id];
    schedule_.ragged = extents_[loop.inner()] % pack != 0;
    if (schedule_.ragged && loop.count > 1) return false;
    bool any = false;
    for (std::size_t id = 0; id < strides_.size(); ++id) {
      const Access& access = nest_.accesses[id];
      const int size = itemsize(access.dtype);
      const int alignment = std::min(kVectorBytes, pack * size);
      const std::int64_t start =
          access.offset + (access.anchor >= 0 ? tape_.views[access.anchor].offset : 0);
      bool packed = access.storage >= 0 && !access.indirect && strides_[id][loop.inner()] == 1 &&
                    start % alignment == 0;
      for (int axis = 0; axis < extents_.size(); ++axis) {
        packed &= axis == loop.inner() || strides_[id][axis] * size % alignment == 0;
      }
      spec_.patterns[id].packed = packed;
      any |= packed;
    }
    for (const std::int64_t id : wide_positions_) {
      bool packed = strides_[id][loop.inner()] == 1 && nest_.accesses[id].offset % pack == 0;
      for (int axis = 0; axis < extents_.size(); ++axis) {
        packed &= axis == loop.inner() || strides_[id][axis] % pack == 0;
      }
      spec_.patterns[id].packed = packed;
      any |= packed;
    }
    return any;
  }

  bool try_tiles() {
    const int inner = spec_.loops[kKeptLoop].inner();
    if (extents_.size() > inner + 1 || totals_[kKeptLoop] < kLarge ||
        extents_[inner] < kShortAxis) {
      return false;
    }
    int found = 0;
    int local_bytes = 0;
    for (std::size_t id = 0; id < strides_.size() && found < kMostTransposed; ++id) {
      Pattern& pattern = spec_.patterns[id];
      if (pattern.buffer < 0 || pattern.written || nest_.accesses[id].indirect ||
          std::abs(strides_[id][inner]) < kShortAxis)
        continue;
      const int stage_bytes = kGpuTile * kGpuTilePitch * part_count(pattern.dtype) *
                              itemsize(staged_type(pattern.dtype));
      if (schedule_.simt && local_bytes + stage_bytes > target_.local_bytes) continue;
      for (int axis = 0; axis < inner; ++axis) {
        if (std::abs(strides_[id][axis]) != 1 || extents_[axis] < kShortAxis) continue;
        if (schedule_.tile_axis < 0) schedule_.tile_axis = axis;
        pattern.transposed |= schedule_.tile_axis == axis;
      }
      if (!pattern.transposed) continue;
      ++found;
      local_bytes += stage_bytes;
    }
    if (found == 0) return false;
    schedule_.kind = Schedule::Kind::Tiled;
    const std::int64_t rows = extents_[schedule_.tile_axis];
    launch_.groups = totals_[kKeptLoop] / rows / extents_[inner] *
                     ceil_div(rows, schedule_.simt ? kGpuTile : kCpuTileRows) *
                     ceil_div(extents_[inner], schedule_.simt ? kGpuTile : kCpuTileColumns);
    return true;
  }

  void schedule_gpu_map() {
    const std::int64_t count = totals_[kKeptLoop];
    // Several elements for each item keep enough loads in flight; long expressions do so anyway.
    const std::int64_t work = cost_ * totals_[kReducedLoop];
    if (count >= kLarge && work <= 512) {
      int widest = 2;
      for (const Pattern& pattern : spec_.patterns) {
        if (pattern.buffer >= 0) widest = std::max(widest, itemsize(pattern.dtype));
      }
      const int pack = kVectorBytes / widest;
      if (mark_packed(kKeptLoop, pack)) {
        schedule_.pack = pack;
      } else {
        schedule_.ragged = false;
      }
      schedule_.unroll = std::max(1, (work <= 64 ? 4 : 1) / schedule_.pack);
      // A wide function does its work once for a pack, and its set-up once for an item.
      if (work <= 64 && !wide_positions_.empty()) schedule_.unroll = 4;
    }
    launch_.groups =
        ceil_div(count, std::int64_t{schedule_.group_size} * schedule_.pack * schedule_.unroll);
  }

  void schedule_cpu_map() {
    std::int64_t count = totals_[kKeptLoop];
    std::int64_t inside = 1;
    for (int axis = spec_.loops[kKeptLoop].inner();
         axis > 0 && inside * extents_[axis] < kShortAxis && count >= kLarge / 64; --axis) {
      inside *= extents_[axis];
      ++schedule_.short_axes;
    }
    // Unrolling the short axes lets their turns share loads and arithmetic.
    if (count >= kLarge && cost_ * totals_[kReducedLoop] * inside <= kMostUnrolledCost) {
      for (int i = 0; i < schedule_.short_axes; ++i) {
        const int axis = spec_.loops[kKeptLoop].inner() - i;
        spec_.extents[axis] = {.constant = static_cast<int>(extents_[axis])};
      }
    }
    count /= inside;
    std::int64_t grain = ceil_div(kGroupCost, cost_ * totals_[kReducedLoop] * inside * 1024) * 1024;
    // Each turn of the short axes goes over the same cache lines.
    if (inside > 1) grain = 1024;
    if (!wide_positions_.empty()) grain = std::min<std::int64_t>(grain, kWideRun);
    schedule_.grain = word(grain);
    launch_.groups = ceil_div(count, grain);
  }

  void schedule_reduction() {
    const Strategy& strategy = group_.strategy;
    const bool by_rows = strategy.kind == Strategy::Kind::Row;
    const std::int64_t length = totals_[kReducedLoop];
    schedule_.kind = by_rows ? Schedule::Kind::Row : Schedule::Kind::Column;
    schedule_.folds = by_rows && !schedule_.simt;
    schedule_.split = strategy.splits > 1;
    if (schedule_.split) {
      schedule_.splits = word(strategy.splits);
      schedule_.span = word(strategy.span);
    }
    std::int64_t per_group = kColumnTile;
    if (schedule_.simt) {
      set_team(strategy.team);
      schedule_.shuffles = target_.shuffles;
      schedule_.crowded = !target_.shuffles && merge_bytes(spec_) > target_.local_bytes;
      per_group = schedule_.group_size / strategy.team;
      if (by_rows) {
        schedule_.pack = kRowPack;
        schedule_.resident = length <= std::int64_t{strategy.team} * kRowBatch;
        schedule_.ragged = true;
        if (totals_[kKeptLoop] * length >= kLarge) mark_packed(kReducedLoop, kRowPack);
      }
    } else if (by_rows) {
      schedule_.resident = length <= kWholeRow;
      per_group = schedule_.split ? 1 : ceil_div(kGroupCost / cost_ + 1, length);
      if (suits_row_sums()) {
        schedule_.unroll = kSummedRows;
        per_group = kSummedRows * ceil_div(kSummedStream, length);
      }
      schedule_.grain = word(per_group);
    }
    launch_.groups = ceil_div(totals_[kKeptLoop], per_group) * strategy.splits;
  }

  /// Whether the kernel only sums cheap expressions of floats, along many rows that are not in
  /// cache.
  bool suits_row_sums() const {
    const Loop& loop = spec_.loops[kReducedLoop];
    if (schedule_.split || loop.count != 1 || spec_.loops.size() > 2 || cost_ > kMostSummedCost ||
        totals_[kKeptLoop] < kLeastSummedSide || totals_[kReducedLoop] < kLeastSummedSide ||
        launch_.bytes < kStreamedBytes)
      return false;
    const std::vector<int> phase = phases(spec_.terms);
    int sums = 0;
    for (int id = 0; id < std::ssize(spec_.terms); ++id) {
      const Term& term = spec_.terms[id];
      if (term.kind == Term::Kind::Check || term.kind == Term::Kind::Call) return false;
      if (term.kind != Term::Kind::Reduce) continue;
      const Term& input = spec_.terms[term.operands[0]];
      if (term.reduction != Reduction::Sum || !is_float(input.dtype) || phase[term.operands[0]] > 0)
        return false;
      ++sums;
    }
    const auto along_row = [&](const Output& output) {
      return spec_.moves(output.access, kReducedLoop);
    };
    return sums > 0 && sums <= kMostSums && std::ranges::none_of(spec_.outputs, along_row);
  }

  std::int64_t bind_states(int scratch) {
    const std::int64_t count = totals_[kKeptLoop] * group_.strategy.splits;
    std::int64_t bytes = 0;
    for (int term = 0; term < std::ssize(spec_.terms); ++term) {
      if (!spec_.is_outer_reduction(term)) continue;
      for (const DType type : state_types(spec_, term)) {
        add_buffer(type, {scratch, -1, bytes});
        bytes += ceil_div(count * itemsize(type), 64) * 64;
      }
    }
    return bytes;
  }

  void schedule_combine() {
    schedule_.kind = Schedule::Kind::Combine;
    launch_.bytes = 0;
    schedule_.pack = 1;
    for (Pattern& pattern : spec_.patterns) pattern.packed = false;
    std::int64_t per_group = kColumnTile;
    if (schedule_.simt) {
      const std::int64_t splits = group_.strategy.splits;
      const int whole_group = group_size(target_);
      set_team(splits > whole_group ? whole_group : splits > kUnrolled ? ir::kSubGroupSize : 1);
      per_group = whole_group / schedule_.team;
    }
    launch_.groups = ceil_div(totals_[kKeptLoop], per_group);
    launch_.reason = "it combines the partial results of the kernel before, in a fixed order";
  }

  const Group& group_;
  const Nest& nest_;
  const Tape& tape_;
  const device::Target& target_;
  Launch launch_;
  Spec& spec_;
  Schedule& schedule_;
  // The values behind the spec's sizes, and for each merged axis its innermost original axis.
  Dims extents_;
  Dims totals_;
  Dims axes_;
  std::vector<Dims> strides_;
  Dims wide_positions_;
  std::int64_t cost_ = 0;
};

}  // namespace

bool arguments_fit(const Nest& nest, const device::Target& target) {
  // Each axis has its extent and each loop its total, and a split adds its count and span.
  int words = nest.extents.size() + nest.loop_count + 2;
  for (const Access& access : nest.accesses) {
    words += target.words_per_buffer;
    for (const std::int64_t stride : access.strides) words += stride == 0 || stride == 1 ? 0 : 1;
  }
  for (const Term& term : nest.terms) {
    if (term.kind == Term::Kind::Constant) words += part_count(term.dtype);
    if (term.kind == Term::Kind::Reduce && term.source == kReducedLoop) {
      words += kLargestState * target.words_per_buffer;
    }
  }
  return words <= target.argument_words;
}

Specialised specialise(const Group& group, const Tape& tape, const device::Target& target,
                       int scratch) {
  return Specialiser(group, tape, target).finish(scratch);
}

}  // namespace striate::fusion
