#include "fusion/statement.h"

#include "core/error.h"
#include "fusion/specialise.h"
#include "fusion/strategy.h"

namespace striate::fusion {
namespace {

/// The elements of a view that a statement visits, counted from the view's first.
struct Walk {
  std::int64_t start = 0;
  /// For each axis of the statement.
  Dims strides = {};

  friend bool operator==(const Walk&, const Walk&) = default;
};

/// Carries a walk over the dense layout `from` to another layout of that shape. Fails if the walk
/// crosses axes that `to` keeps apart, as it may after a reshape.
std::optional<Walk> carry(const Walk& walk, const Dims& extents, const Layout& from,
                          const Layout& to) {
  struct Run {
    std::int64_t extent, from_stride, to_stride;
  };
  std::vector<Run> runs;
  for (const std::int64_t axis : from.memory_order()) {
    const Run run{from.shape()[axis], from.strides()[axis], to.strides()[axis]};
    if (run.extent == 1) continue;
    if (!runs.empty() && runs.back().to_stride == run.to_stride * run.extent) {
      runs.back() = {runs.back().extent * run.extent, run.from_stride, run.to_stride};
    } else {
      runs.push_back(run);
    }
  }
  Walk result{0, Dims::filled(walk.strides.size(), 0)};
  for (const Run& run : runs) {
    const auto coordinate = [&](std::int64_t at) { return at / run.from_stride % run.extent; };
    const std::int64_t first = coordinate(walk.start);
    std::int64_t low = first;
    std::int64_t high = first;
    for (int axis = 0; axis < walk.strides.size(); ++axis) {
      const std::int64_t step = coordinate(walk.start + walk.strides[axis]) - first;
      std::int64_t reach = 0;
      if (__builtin_mul_overflow(step, extents[axis] - 1, &reach)) return std::nullopt;
      (step < 0 ? low : high) += reach;
      if (low < 0 || high >= run.extent) return std::nullopt;
      result.strides[axis] += step * run.to_stride;
    }
    result.start += first * run.to_stride;
  }
  return result;
}

/// Builds the statement of one node. The functions that return an optional term fail when a value
/// cannot be computed at the root's place in the program; the caller then loads it instead.
class StatementBuilder {
 public:
  StatementBuilder(const Tape& tape, const Dependences& dependences,
                   const std::vector<bool>& inlinable, int root)
      : tape_(tape), dependences_(dependences), inlinable_(inlinable), root_(root) {}

  Statement build() && {
    const Node& node = tape_.nodes[root_];
    const Dims axes = nesting(tape_, node);
    for (const std::int64_t axis : axes) {
      nest_.add_axis(domain(tape_, node).shape()[axis],
                     contains(node.reduced(), axis) ? kReducedLoop : kKeptLoop);
    }
    Walk written{0, take(tape_.layout(node.output).strides(), axes)};
    for (int i = 0; i < axes.size(); ++i) {
      if (contains(node.reduced(), axes[i])) written.strides[i] = 0;
    }
    output_ = nest_.add(access(node.output, written));
    const std::optional<int> value = evaluate(root_, kReducedLoop, [&](const Layout& layout) {
      return Walk{0, take(layout.strides(), axes)};
    });
    ensure(value.has_value(), "a node's inputs do not overlap its output");

    Statement statement{root_, {}, {output_, *value}, {{node.output, output_, true}}, {}};
    std::vector<bool> loaded(nest_.accesses.size());
    const std::vector<bool> needed = reachable(nest_.terms, std::span(&*value, 1));
    for (std::size_t id = 0; id < needed.size(); ++id) {
      if (needed[id] && nest_.terms[id].has_access()) loaded[nest_.terms[id].source] = true;
    }
    for (const Read& read : reads_) {
      if (!loaded[read.access]) continue;
      statement.touches.push_back({read.view, read.access, false});
      for (const int source : dependences_.sources(read.view, read.time)) {
        statement.sources.push_back(source);
      }
    }
    statement.nest = std::move(nest_);
    return statement;
  }

 private:
  using Locate = std::function<std::optional<Walk>(const Layout&)>;
  struct Read {
    int view, time, access;
  };
  struct Inlined {
    int node;
    Walk walk;
    std::optional<int> term;
  };

  Access access(int id, const Walk& walk) const {
    const View& view = tape_.views[id];
    const bool resident = tape_.storages[view.storage].resident;
    return {view.storage, resident ? tape_.anchor(id) : -1,
            (resident ? 0 : view.offset) + walk.start * itemsize(view.dtype), view.dtype,
            walk.strides};
  }

  /// The value that a node writes. `locate` gives the walk over each of its inputs.
  std::optional<int> evaluate(int time, int loop, const Locate& locate) {
    const Node& node = tape_.nodes[time];
    Term term{.dtype = node.result, .op = node.op, .reduction = node.reduction};
    for (int i = 0; i < kMaxOperands && node.inputs[i].kind != Input::Kind::None; ++i) {
      if (node.inputs[i].kind == Input::Kind::Table) {
        const std::optional<int> source =
            table(node.inputs[i].id, node.inputs[i + 1].id, time, locate);
        if (!source) return std::nullopt;
        term.source = *source;
        break;
      }
      const std::optional<int> value = input(node.inputs[i], time, locate);
      if (!value) return std::nullopt;
      term.operands[i] = nest_.cast(*value, node.inputs[i].type);
    }
    if (node.kind == Node::Kind::Reduce && term.operands[1] >= 0) {
      const int joined = nest_.add(Term{.kind = Term::Kind::Apply,
                                        .dtype = node.result,
                                        .op = node.op,
                                        .operands = term.operands});
      term.operands = Term::unary({}, {}, joined).operands;
    }
    term.kind = term_kind(node);
    if (node.kind == Node::Kind::Call) term.source = static_cast<int>(node.axes);
    if (node.kind == Node::Kind::Reduce) term.source = loop;
    const int value = node.kind == Node::Kind::Copy ? term.operands[0] : nest_.add(term);
    return nest_.cast(value, tape_.views[node.output].dtype);
  }

  std::optional<int> input(const Input& input, int time, const Locate& locate) {
    if (input.kind == Input::Kind::Constant) {
      return nest_.add(Term{.kind = Term::Kind::Constant,
                            .dtype = tape_.constants[input.id].dtype,
                            .source = input.id});
    }
    if (input.kind == Input::Kind::View) {
      const std::optional<Walk> walk = locate(tape_.layout(input.id));
      return walk ? read(input.id, time, *walk) : std::nullopt;
    }
    const std::optional<Walk> walk = locate(tape_.layout(tape_.nodes[time].output));
    if (!walk) return std::nullopt;
    const int position = nest_.add(Access{.offset = walk->start, .strides = walk->strides});
    return nest_.add(Term{.kind = Term::Kind::Position, .dtype = DType::Int64, .source = position});
  }

  std::optional<int> read(int view, int time, const Walk& walk) {
    const int producer = dependences_.producer(view, time);
    if (producer >= 0 && inlinable_[producer]) {
      if (const std::optional<int> value = read_inlined(producer, view, walk)) return value;
    }
    const std::optional<int> source = read_memory(view, time, access(view, walk));
    if (!source) return std::nullopt;
    return nest_.add(
        Term{.kind = Term::Kind::Load, .dtype = tape_.views[view].dtype, .source = *source});
  }

  /// A table is always read from memory.
  std::optional<int> table(int start, int reach, int time, const Locate& locate) {
    const std::optional<Walk> walk = locate(tape_.layout(start));
    if (!walk) return std::nullopt;
    Access through = access(start, *walk);
    through.indirect = true;
    return read_memory(reach, time, through);
  }

  /// Returns the index of an access that reads the view, unless the view has been overwritten since
  /// `time`.
  std::optional<int> read_memory(int view, int time, const Access& through) {
    if (dependences_.producer(view, root_) != dependences_.producer(view, time))
      return std::nullopt;
    const int source = nest_.add(through);
    if (source != output_ && tape_.overlap(view, tape_.nodes[root_].output)) return std::nullopt;
    reads_.push_back({view, time, source});
    return source;
  }

  std::optional<int> read_inlined(int producer, int id, Walk walk) {
    const View& view = tape_.views[id];
    const DType made = tape_.views[tape_.nodes[producer].output].dtype;
    walk.start += view.offset / itemsize(view.dtype);
    if (view.dtype == made) return inline_node(producer, walk);
    if (itemsize(view.dtype) == itemsize(made) && !is_complex(view.dtype) && !is_complex(made)) {
      const std::optional<int> value = inline_node(producer, walk);
      if (!value) return std::nullopt;
      return nest_.add(Term::unary(Term::Kind::Reinterpret, view.dtype, *value));
    }

    // The real or imaginary part of a complex result.
    const auto odd = [](std::int64_t stride) { return stride % 2 != 0; };
    if (view.dtype != real_type(made) ||
        std::any_of(walk.strides.begin(), walk.strides.end(), odd)) {
      return std::nullopt;
    }
    const bool imaginary = walk.start % 2 != 0;
    walk.start /= 2;
    for (std::int64_t& stride : walk.strides) stride /= 2;
    std::optional<int> value = inline_node(producer, walk);
    if (value && imaginary) {
      value = nest_.add(Term::unary(Term::Kind::Imaginary, view.dtype, *value));
    }
    return value ? std::optional(nest_.cast(*value, view.dtype)) : std::nullopt;
  }

  std::optional<int> inline_node(int time, const Walk& walk) {
    for (const Inlined& done : inlined_) {
      if (done.node == time && done.walk == walk) return done.term;
    }
    const Node& node = tape_.nodes[time];
    // A reduction brings a loop of its own: pairs of the node's axis and the statement's.
    std::vector<std::pair<std::int64_t, int>> added;
    int loop = -1;
    if (node.kind == Node::Kind::Reduce) {
      loop = nest_.loop_count++;
      for (const std::int64_t axis : nesting(tape_, node)) {
        if (!contains(node.axes, axis)) continue;
        added.emplace_back(axis, nest_.add_axis(domain(tape_, node).shape()[axis], loop));
      }
    }
    const std::optional<int> term = evaluate(time, loop, [&](const Layout& layout) {
      std::optional<Walk> carried = carry(walk, nest_.extents, tape_.layout(node.output), layout);
      if (!carried) return carried;
      for (const auto& [theirs, ours] : added) {
        while (carried->strides.size() < ours) carried->strides.push_back(0);
        carried->strides.push_back(layout.strides()[theirs]);
      }
      return carried;
    });
    inlined_.push_back({time, walk, term});
    return term;
  }

  const Tape& tape_;
  const Dependences& dependences_;
  const std::vector<bool>& inlinable_;
  int root_;
  Nest nest_;
  int output_ = -1;
  std::vector<Read> reads_;
  std::vector<Inlined> inlined_;
};

}  // namespace

std::vector<Statement> build_statements(const Tape& tape, const Dependences& dependences,
                                        std::vector<bool> inlinable, const device::Target& target) {
  std::vector<bool> loaded(tape.nodes.size());
  std::vector<Statement> statements;
  // Backwards, so that a node is reached after everything that may need it stored.
  for (int time = static_cast<int>(tape.nodes.size()) - 1; time >= 0; --time) {
    if (!loaded[time] && !dependences.survives(time)) continue;
    statements.push_back(StatementBuilder(tape, dependences, inlinable, time).build());
    if (!arguments_fit(statements.back().nest, target)) {
      // Its operands become statements of their own, which grouping joins as far as they fit.
      for_each_read(tape.nodes[time], [&](int view) {
        const int producer = dependences.producer(view, time);
        if (producer >= 0) inlinable[producer] = false;
      });
      statements.back() = StatementBuilder(tape, dependences, inlinable, time).build();
    }
    for (const int source : statements.back().sources) {
      loaded[source] = true;
      inlinable[source] = false;
    }
  }
  std::reverse(statements.begin(), statements.end());
  return statements;
}

}  // namespace striate::fusion
