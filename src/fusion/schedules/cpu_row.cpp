// Row reductions on a CPU. Lanes write a piece of the row to a stage, and a fold reduces the stage.
// The order of the additions thus does not depend on how the fused operands lie in memory.

#include <map>

#include "fusion/schedules/runs.h"
#include "fusion/strategy.h"

namespace striate::fusion {
namespace {

constexpr DType kTally = DType::UInt16;
static_assert(kFoldLength <= UINT16_MAX);

class RowReduction {
 public:
  explicit RowReduction(Context& context)
      : context_(context), spec_(context.spec), builder_(context.builder) {
    if (context.schedule.resident) choose_kept_terms();
  }

  void emit() {
    const Value rows = context_.total(kKeptLoop);
    if (context_.schedule.split) return emit_row(context_.group() % rows, context_.group() / rows);
    const Context::Range range =
        piece_range(context_.group(), context_.size(context_.schedule.grain), rows);
    builder_.loop(range.begin, range.end, [&](Value row) { emit_row(row, {}); });
  }

 private:
  /// A costly value that one traversal computes and keeps for later ones.
  struct Kept {
    int term;
    std::size_t traversal;
    Stage stage;
  };

  void choose_kept_terms() {
    const auto along_row = [&](int id) { return context_.loops_of(id) >> kReducedLoop == 1; };
    std::vector<bool> costly(spec_.terms.size());
    for (int id = 0; id < std::ssize(costly); ++id) {
      costly[id] = cost(spec_.terms[id]) >= kMathCost;
      for (const int operand : spec_.terms[id].operands) {
        if (operand >= 0 && along_row(operand) && costly[operand]) costly[id] = true;
      }
    }
    std::map<int, std::size_t> first_computed;
    for (std::size_t number = 0; number < context_.traversals().size(); ++number) {
      std::vector<bool> needed(spec_.terms.size());
      for (const int root : context_.traversals()[number].roots) needed[root] = true;
      for (int id = static_cast<int>(needed.size()) - 1; id >= 0; --id) {
        if (!needed[id] || !along_row(id)) continue;
        const auto [entry, fresh] = first_computed.try_emplace(id, number);
        if (!fresh && costly[id]) {
          const auto same = [&](const Kept& kept) { return kept.term == id; };
          if (std::none_of(kept_.begin(), kept_.end(), same)) {
            kept_.push_back({id, entry->second, Stage(builder_, spec_.terms[id].dtype, kWholeRow)});
          }
          continue;
        }
        for (const int operand : spec_.terms[id].operands) {
          if (operand >= 0) needed[operand] = true;
        }
      }
    }
  }

  /// Whether a fold can read a term straight from its array.
  bool lies_in_memory(int id) const {
    const Term& term = spec_.terms[id];
    const Loop& loop = spec_.loops[kReducedLoop];
    return term.kind == Term::Kind::Load && term.dtype == staged_type(term.dtype) &&
           !spec_.patterns[term.source].written && loop.count == 1 &&
           spec_.stride(term.source, loop.first).is(1);
  }

  /// Whether a traversal only looks for one truth value, as `any` does.
  bool may_stop(const Context::Traversal& traversal) const {
    if (traversal.reductions.size() != 1 || !traversal.outputs.empty() || !kept_.empty())
      return false;
    const Term& term = spec_.terms[traversal.reductions[0]];
    return spec_.terms[term.operands[0]].dtype == DType::Bool && term.reduction != Reduction::Sum &&
           term.reduction != Reduction::Product;
  }

  /// Whether it has not found one yet.
  Value is_open(const Context::Traversal& traversal, const Accumulator& sum) const {
    const Reduction reduction = spec_.terms[traversal.reductions[0]].reduction;
    const Value best = sum.read()[0];
    return reduction == Reduction::Max || reduction == Reduction::ArgMax ? best == 0 : best != 0;
  }

  /// Whether a sum only counts truth values. A piece's count fits a narrow stage.
  bool counts(int reduction) const {
    const Term& input = spec_.terms[spec_.terms[reduction].operands[0]];
    return spec_.terms[reduction].reduction == Reduction::Sum && is_integer(input.dtype) &&
           input.kind == Term::Kind::Cast && spec_.terms[input.operands[0]].dtype == DType::Bool;
  }

  void emit_row(Value result, Value part) {
    Frame row(context_, nullptr, kKeptLoop, {context_.unflatten(kKeptLoop, result)});
    const Context::Range range = context_.part_range(part);
    for (std::size_t number = 0; number < context_.traversals().size(); ++number) {
      const Context::Traversal& traversal = context_.traversals()[number];
      row.prepare(traversal.roots);
      std::vector<Accumulator> sums;
      for (const int term : traversal.reductions) sums.emplace_back(context_, term);
      builder_.loop(range.begin, range.end, context_.index(kFoldLength), [&](Value first) {
        const auto piece = [&] {
          emit_piece(row, number, {first, min(first + kFoldLength, range.end)}, sums);
        };
        may_stop(traversal) ? builder_.when(is_open(traversal, sums[0]), piece) : piece();
      });
      for (std::size_t i = 0; i < sums.size(); ++i) {
        const int term = traversal.reductions[i];
        const State state = sums[i].read();
        if (!part.present()) row.set(term, sums[i].reducer().finish(state));
        for (int k = 0; part.present() && k < std::ssize(state); ++k) {
          builder_.store(context_.state_buffer(term) + k, context_.group(), state[k]);
        }
      }
    }
    if (!part.present()) Frame::store(std::span(&row, 1), context_.results());
  }

  void emit_piece(Frame& row, std::size_t number, Context::Range piece,
                  const std::vector<Accumulator>& sums) {
    const Context::Traversal& traversal = context_.traversals()[number];
    // Where each reduction's input will lie, and from which index.
    std::map<int, std::pair<Stage, Value>> staged;
    for (const Kept& kept : kept_) {
      if (kept.traversal == number) staged.try_emplace(kept.term, kept.stage, piece.begin);
    }
    std::map<int, int> tallies;
    for (const int term : traversal.reductions) {
      const int input = spec_.terms[term].operands[0];
      if (counts(term)) tallies[term] = builder_.local_buffer(kTally, kFoldLength);
      if (counts(term) || lies_in_memory(input) || staged.contains(input)) continue;
      staged.try_emplace(input, Stage(builder_, spec_.terms[input].dtype, kFoldLength),
                         context_.index(0));
    }

    const auto visit = [&](const Point& point, Value done) {
      Frame element(context_, &row, kReducedLoop, point);
      for (const Kept& kept : kept_) {
        if (kept.traversal < number)
          element.set(kept.term, kept.stage.read(piece.begin + done, point.lane));
      }
      for (const auto& [term, place] : staged) {
        place.first.write(place.second + done, element.value(term), point.lane);
      }
      for (const auto& [term, buffer] : tallies) {
        const Value truth =
            element.value(spec_.terms[spec_.terms[term].operands[0]].operands[0]).re;
        builder_.store_lanes(buffer, done, done.like(1), convert(truth, kTally));
      }
      Frame::store(std::span(&element, 1), traversal.outputs);
    };
    for_each_run(context_, kReducedLoop, piece, visit, 0, &row);

    for (std::size_t i = 0; i < sums.size(); ++i) {
      const int input = spec_.terms[traversal.reductions[i]].operands[0];
      if (const auto found = tallies.find(traversal.reductions[i]); found != tallies.end()) {
        const Value tally = builder_.fold(ir::FoldKind::Sum, found->second, context_.index(0),
                                          piece.end - piece.begin);
        sums[i].add({convert(tally, spec_.terms[input].dtype)});
        continue;
      }
      std::array<int, 2> buffers{};
      Value index;
      if (const auto found = staged.find(input); found != staged.end()) {
        buffers = {found->second.first.buffer(0), found->second.first.buffer(1)};
        index = found->second.second;
      } else {
        buffers[0] = spec_.patterns[spec_.terms[input].source].buffer;
        index = row.offset(spec_.terms[input].source) + piece.begin;
      }
      sums[i].add(sums[i].reducer().fold(buffers, index, piece.end - piece.begin, piece.begin));
    }
  }

  Context& context_;
  const Spec& spec_;
  ir::Builder& builder_;
  std::vector<Kept> kept_;
};

}  // namespace

void emit_cpu_row(Context& context) {
  context.schedule.unroll > 1 ? emit_cpu_row_sums(context) : RowReduction(context).emit();
}

}  // namespace striate::fusion
