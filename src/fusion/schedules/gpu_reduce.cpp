// Row, column and combine kernels for GPUs. A team of items shares each result: every member
// reduces its own elements, and then the team merges their states.

#include "fusion/schedules/frame.h"
#include "fusion/schedules/reduction_group.h"
#include "fusion/strategy.h"

namespace striate::fusion {
namespace {

class TeamReduction {
 public:
  explicit TeamReduction(Context& context)
      : context_(context),
        schedule_(context.schedule),
        builder_(context.builder),
        by_columns_(schedule_.kind == Schedule::Kind::Column),
        team_(context),
        splits_(context.size(schedule_.splits)) {
    // Neighbouring groups take neighbouring memory.
    Value tile = context.group();
    if (schedule_.split && by_columns_) {
      const Value tiles = ceil_div(context.total(kKeptLoop), context.index(team_.count()));
      part_ = tile / tiles;
      tile = tile % tiles;
    } else if (schedule_.split && schedule_.kind == Schedule::Kind::Row) {
      part_ = tile % splits_;
      tile = tile / splits_;
    }
    member_ = team_.member();
    result_ = tile * team_.count() + team_.number();
  }

  void emit() {
    Frame row(context_, nullptr, kKeptLoop,
              {context_.unflatten(kKeptLoop, result_), {}, result_ < context_.total(kKeptLoop)});
    const Value leader = member_ == 0;
    const bool combines = schedule_.kind == Schedule::Kind::Combine;
    const bool partial = schedule_.split && !combines;
    for (const Context::Traversal& traversal : context_.traversals()) {
      std::vector<State> states = combines ? gather(row, traversal) : traverse(row, traversal);
      team_.merge(traversal.reductions, states);
      for (std::size_t i = 0; i < states.size(); ++i) {
        const int term = traversal.reductions[i];
        const State& state = states[i];
        if (!partial) row.set(term, Reducer(context_, term).finish(state));
        for (int k = 0; partial && k < std::ssize(state); ++k) {
          builder_.store(context_.state_buffer(term) + k, result_ * splits_ + part_, state[k],
                         row.mask() & leader);
        }
      }
      // The leader must not overwrite a value that its team has yet to load.
      if (traversal.reductions.empty() && !context_.results().empty()) builder_.barrier();
    }
    if (!partial) Frame::store(std::span(&row, 1), context_.results(), leader);
  }

 private:
  /// A member's elements, out of the team's batch that starts at `first`.
  std::vector<Frame> batch(Frame& row, Value first, Value end) {
    std::vector<Frame> frames;
    for (int i = 0; i < batch_size() / schedule_.pack; ++i) {
      add_pack(frames, context_, &row, kReducedLoop,
               first + (member_ + i * schedule_.team) * schedule_.pack, end);
    }
    return frames;
  }
  int batch_size() const { return by_columns_ ? kColumnBatch : kRowBatch; }

  std::vector<State> traverse(Frame& row, const Context::Traversal& traversal) {
    const auto visit = [&](std::vector<Frame>& frames) {
      std::vector<State> states;
      for (const int term : traversal.reductions) states.push_back(Frame::reduce(frames, term));
      Frame::store(frames, traversal.outputs);
      return states;
    };
    const Context::Range range = context_.part_range(part_);
    row.prepare(traversal.roots);
    if (schedule_.resident) {
      if (registers_.empty()) registers_ = batch(row, range.begin, range.end);
      return visit(registers_);
    }
    return accumulate(traversal, range, schedule_.team * batch_size(), [&](Value first) {
      std::vector<Frame> frames = batch(row, first, range.end);
      return visit(frames);
    });
  }

  /// Reads the partial states that a split kernel left.
  std::vector<State> gather(const Frame& row, const Context::Traversal& traversal) {
    return accumulate(traversal, {context_.index(0), splits_}, schedule_.team, [&](Value first) {
      const Value mask = row.mask() & (first + member_ < splits_);
      std::vector<State> states;
      for (const int term : traversal.reductions) {
        State& state = states.emplace_back(Reducer(context_, term).identity());
        for (int k = 0; k < std::ssize(state); ++k) {
          const Value index = result_ * splits_ + first + member_;
          state[k] =
              select(mask, builder_.load(context_.state_buffer(term) + k, index, mask), state[k]);
        }
      }
      return states;
    });
  }

  std::vector<State> accumulate(const Context::Traversal& traversal, const Context::Range& range,
                                int step, const std::function<std::vector<State>(Value)>& next) {
    std::vector<Accumulator> sums;
    for (const int term : traversal.reductions) sums.emplace_back(context_, term);
    builder_.loop(range.begin, range.end, context_.index(step), [&](Value first) {
      const std::vector<State> states = next(first);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i].add(states[i]);
    });
    std::vector<State> states;
    states.reserve(sums.size());
    for (const Accumulator& sum : sums) states.push_back(sum.read());
    return states;
  }

  Context& context_;
  const Schedule& schedule_;
  ir::Builder& builder_;
  bool by_columns_;
  ReductionGroup team_;
  Value splits_;
  Value part_;
  Value member_;
  Value result_;
  /// A resident row's elements, which keep their values from one traversal to the next.
  std::vector<Frame> registers_;
};

}  // namespace

void emit_gpu_reduction(Context& context) { TeamReduction(context).emit(); }

}  // namespace striate::fusion
