// Decides which values are worth computing where they are read. Whether that is also safe is found
// out when a statement is built.

#include <utility>

#include "fusion/dependence.h"
#include "fusion/nest.h"
#include "fusion/strategy.h"

namespace striate::fusion {
namespace {

/// Computing a value of this cost again is cheaper than storing and loading it.
constexpr int kCheap = 12;
/// These bound the size of a statement, and the depth of the recursion that builds it.
constexpr int kLargestCost = 128;
constexpr int kMostLoads = 12;
/// A CPU's core does this much work in the time that an element of a large array takes to reach
/// memory and return. Where the repeated work is less, even stencils of stencils are inlined.
constexpr int kTripToMemory = 80;
constexpr std::int64_t kLargeBytes = 8 << 20;
constexpr int kLargestStencilCost = 384;

struct Readers {
  int count = 0;
  int view = -1;
  /// The elements of all the readers' views together.
  double elements = 0;
  /// Whether the value is read through more than one view, as by a stencil.
  bool shifted = false;
  bool broadcast = false;
  bool as_table = false;
  bool after_cut = false;
};

/// A node with everything that is inlined in it.
struct Tree {
  int cost = 0;
  int loads = 0;
  bool has_stencil = false;
  /// Whether all its operations are quick ones.
  bool light = true;
  /// Whether the tree reads the results of a reduction, whose kernel can compute it for free.
  bool follows_reduction = false;
};

std::vector<Readers> count_readers(const Tape& tape, const Dependences& dependences) {
  std::vector<Readers> readers(tape.nodes.size());
  std::vector<bool> needed(tape.nodes.size());
  for (int time = static_cast<int>(tape.nodes.size()) - 1; time >= 0; --time) {
    if (!needed[time] && !dependences.survives(time)) continue;
    int previous = -1;
    for_each_read(tape.nodes[time], [&](int view) {
      if (std::exchange(previous, view) == view) return;
      for (const int source : dependences.sources(view, time)) {
        needed[source] = true;
        Readers& entry = readers[source];
        entry.shifted |= entry.count++ > 0 && entry.view != view;
        entry.view = view;
        entry.after_cut |= dependences.stage(source) != dependences.stage(time);
        entry.as_table |= std::ranges::any_of(tape.nodes[time].inputs, [&](const Input& input) {
          return input.kind == Input::Kind::Reach && input.id == view;
        });
        const Layout& layout = tape.layout(view);
        entry.elements += static_cast<double>(layout.size());
        for (int axis = 0; axis < layout.ndim(); ++axis) {
          entry.broadcast |= layout.shape()[axis] > 1 && layout.strides()[axis] == 0;
        }
      }
    });
  }
  return readers;
}

}  // namespace

std::vector<bool> find_inlinable(const Tape& tape, const Dependences& dependences,
                                 const device::Target& target) {
  const std::vector<Readers> readers = count_readers(tape, dependences);
  std::vector<bool> inlinable(tape.nodes.size());
  std::vector<Tree> trees(tape.nodes.size());
  for (int time = 0; time < std::ssize(tape.nodes); ++time) {
    const Node& node = tape.nodes[time];
    const Readers& use = readers[time];
    Tree& tree = trees[time];
    tree.cost = node.kind == Node::Kind::Reduce ? 1 : cost(term_kind(node), node.op, node.result);
    tree.light = node.kind != Node::Kind::Reduce && tree.cost < kMathCost / 2;
    int previous = -1;
    for_each_read(node, [&](int view) {
      if (std::exchange(previous, view) == view) return;
      const int producer = dependences.producer(view, time);
      if (producer >= 0) tree.follows_reduction |= trees[producer].follows_reduction;
      const Tree load{.cost = cost(Term::Kind::Load, {}, {}), .loads = 1};
      const Tree& part = producer >= 0 && inlinable[producer] ? trees[producer] : load;
      tree.cost += part.cost;
      tree.loads += part.loads;
      tree.has_stencil |= part.has_stencil;
      tree.light &= part.light;
    });

    bool possible = use.count > 0 && !use.as_table && !use.after_cut && dependences.defines(time) &&
                    !dependences.survives(time);
    if (node.kind == Node::Kind::Reduce) {
      const std::int64_t length = reduced_count(tape, node);
      possible &= length <= kSerialLength;
      tree.cost =
          std::max(tree.cost * (length <= kUnrolled ? static_cast<int>(length) : 2), kCheap + 1);
      tree.follows_reduction = true;
    }
    // Readers that take separate parts of a value that loads nothing, such as a random draw, repeat
    // no work.
    const bool shared_out =
        tree.loads == 0 && use.elements <= static_cast<double>(tape.layout(node.output).size());
    const bool repeated = (use.count > 1 && !shared_out) || use.broadcast;
    const bool pays = tree.cost <= (repeated ? kCheap : kLargestCost) && tree.loads <= kMostLoads &&
                      !(use.shifted && tree.has_stencil);
    const bool spares_a_trip =
        !target.simt && tree.light && !use.broadcast &&
        tape.storages[tape.views[node.output].storage].bytes >= kLargeBytes &&
        tree.cost * (use.count - 1) <= kTripToMemory && tree.cost <= kLargestStencilCost;
    inlinable[time] =
        possible && (pays || spares_a_trip) && !(use.broadcast && tree.follows_reduction);
    tree.has_stencil |= use.shifted && tree.loads > 0;
    tree.follows_reduction &= !use.broadcast;
  }
  return inlinable;
}

}  // namespace striate::fusion
