#include "fusion/grouping.h"

#include "fusion/banding.h"
#include "fusion/specialise.h"

namespace striate::fusion {
namespace {

// The limits of one kernel. They bound its compile time and its registers.
constexpr int kLargestCost = 640;
constexpr int kLargestReductionCost = 256;
constexpr int kMostAccesses = 64;
constexpr int kMostLoops = 16;
/// How many groups back a statement looks for one to join.
constexpr int kLookBack = 16;

constexpr std::string_view kOtherShape = "it runs over a different shape or order of axes";
constexpr std::string_view kOtherAxes = "it reduces over different axes, or in a different order";
constexpr std::string_view kReadsOthers =
    "it reads elements that other iterations of the earlier kernel write";
constexpr std::string_view kWritesOthers =
    "it writes elements that other iterations of the earlier kernel use";
constexpr std::string_view kNeedsResult =
    "it needs the finished result of a reduction that is spread over the device";
constexpr std::string_view kTooLarge = "one kernel would have too many operations or arguments";
constexpr std::string_view kUnrelated = "it shares no array with the earlier kernel";
constexpr std::string_view kSparesMemory = "fusing further would keep too many arrays in memory";
constexpr std::string_view kOtherEnd =
    "one of the two keeps to an end of a large array, and together they could not run in bands";

struct Member {
  int node;
  Output output;
};

struct OpenGroup {
  Group group;
  std::vector<Member> members;
  std::vector<Touch> touches;
};

bool reduces(const Nest& nest) {
  return std::find(nest.loops.begin(), nest.loops.end(), kReducedLoop) != nest.loops.end();
}

bool within_limits(const Nest& nest, const device::Target& target) {
  int total = 0;
  for (const Term& term : nest.terms) total += cost(term);
  return total <= (reduces(nest) ? kLargestReductionCost : kLargestCost) &&
         arguments_fit(nest, target) && nest.accesses.size() <= kMostAccesses &&
         nest.loop_count <= kMostLoops;
}

/// Whether anything but the results themselves is computed from the results of a reduction.
bool revisits(const OpenGroup& open) {
  const Nest& nest = open.group.nest;
  const std::vector<int> phase = phases(nest.terms);
  const std::int64_t reduced_axis = nest.axes_of(kReducedLoop)[0];
  return std::any_of(phase.begin(), phase.end(), [](int count) { return count > 1; }) ||
         std::any_of(open.members.begin(), open.members.end(), [&](const Member& member) {
           return phase[member.output.term] > 0 &&
                  (nest.accesses[member.output.access].stride(reduced_axis) != 0 ||
                   nest.terms[member.output.term].kind == Term::Kind::Check);
         });
}

class Grouper {
 public:
  Grouper(const Tape& tape, const device::Target& target) : tape_(tape), target_(target) {}

  /// Adds a statement to an open group or a new one, and returns that group's index.
  int place(const Statement& statement) {
    const Node& node = tape_.nodes[statement.node];
    const Strategy strategy =
        node.kind == Node::Kind::Reduce ? choose_strategy(tape_, node, target_) : Strategy{};
    // The statement may join the last group that it depends on, or any later group.
    const int count = static_cast<int>(groups_.size());
    int first = std::max(count - 1, closed_);
    while (first > std::max(count - kLookBack, closed_) && !conflicts(groups_[first], statement))
      --first;

    std::string_view reason = count > 0 && count == closed_ ? kSparesMemory : "";
    for (int id = first; id < count; ++id) {
      const std::string_view refusal =
          related(groups_[id], statement) ? join(groups_[id], statement, strategy) : kUnrelated;
      if (refusal.empty()) return id;
      if (reason.empty() || !conflicts(groups_[first], statement)) reason = refusal;
    }
    OpenGroup& fresh = groups_.emplace_back();
    const Dims outer = statement.nest.outer_axes();
    fresh.group.nest.extents = take(statement.nest.extents, outer);
    fresh.group.nest.loops = take(statement.nest.loops, outer);
    fresh.group.strategy = strategy;
    fresh.group.reason = reason;
    absorb(fresh, statement, outer);
    return count;
  }

  /// Keeps later statements out of all the existing groups.
  void close_all() { closed_ = static_cast<int>(groups_.size()); }

  std::vector<OpenGroup>& groups() { return groups_; }

 private:
  bool clash(const Touch& a, const Touch& b) const {
    return (a.writes || b.writes) && tape_.overlap(a.view, b.view);
  }

  template <class Test>
  static bool any_pair(const OpenGroup& open, const Statement& statement, const Test& test) {
    for (const Touch& ours : statement.touches) {
      for (const Touch& theirs : open.touches) {
        if (test(ours, theirs)) return true;
      }
    }
    return false;
  }

  bool conflicts(const OpenGroup& open, const Statement& statement) const {
    return any_pair(open, statement, [&](const Touch& a, const Touch& b) { return clash(a, b); });
  }

  /// A reduction's schedule suits other work badly, so it is shared only to save memory traffic.
  bool related(const OpenGroup& open, const Statement& statement) const {
    return (!reduces(open.group.nest) && !reduces(statement.nest)) ||
           any_pair(open, statement, [&](const Touch& a, const Touch& b) {
             return tape_.views[a.view].storage == tape_.views[b.view].storage;
           });
  }

  enum Zone : std::uint8_t { kStart = 1, kEnd = 2, kElsewhere = 4 };

  /// Where in large storages these lie. A stencil's boundaries keep to the start or the end.
  int zones_of(std::span<const Touch> touches) const {
    int zones = 0;
    for (const Touch& touch : touches) {
      const View& view = tape_.views[touch.view];
      const std::int64_t bytes = tape_.storages[view.storage].bytes;
      if (bytes < kLeastBandedBytes / 4) continue;
      const Layout& layout = tape_.layout(touch.view);
      const std::int64_t margin = bytes / 64;
      const int size = itemsize(view.dtype);
      zones |= view.offset + layout.high() * size < margin          ? kStart
               : view.offset + layout.low() * size > bytes - margin ? kEnd
                                                                    : kElsewhere;
    }
    return zones;
  }

  bool lie_apart(const OpenGroup& open, const Statement& statement) const {
    const int ours = target_.simt ? 0 : zones_of(statement.touches);
    if (ours == 0) return false;
    const int theirs = zones_of(open.touches);
    return theirs != 0 && (ours & theirs) == 0;
  }

  /// Tries to add a statement to a group. On failure, returns the reason and leaves the group as it
  /// was.
  std::string_view join(OpenGroup& open, const Statement& statement, const Strategy& strategy) {
    Nest& nest = open.group.nest;
    const Dims ours = statement.nest.outer_axes();
    const Dims extents = take(statement.nest.extents, ours);
    // The statement must run once for each element of the group, or once for each result.
    Dims outer = nest.outer_axes();
    if (!reduces(statement.nest) && extents != take(nest.extents, outer)) {
      outer = nest.axes_of(kKeptLoop);
    }
    if (extents != take(nest.extents, outer)) return kOtherShape;
    const Dims loops = take(statement.nest.loops, ours);
    if (reduces(statement.nest) && reduces(nest) &&
        (loops != take(nest.loops, outer) || strategy != open.group.strategy)) {
      return kOtherAxes;
    }
    if (lie_apart(open, statement)) return kOtherEnd;

    const Checkpoint before(open);
    if (reduces(statement.nest)) {
      std::copy(loops.begin(), loops.end(), nest.loops.begin());
      open.group.strategy = strategy;
    }
    absorb(open, statement, outer);
    const std::string_view refusal = objection(open, before.touches);
    if (!refusal.empty()) before.restore(open);
    return refusal;
  }

  /// Why a group is invalid now that it has the touches from `first_new` on; empty if it is valid.
  std::string_view objection(const OpenGroup& open, std::size_t first_new) const {
    for (std::size_t i = open.touches.size(); i-- > first_new;) {
      const Touch& ours = open.touches[i];
      for (const Touch& theirs : std::span(open.touches).first(first_new)) {
        if (ours.access != theirs.access && clash(ours, theirs)) {
          return ours.writes ? kWritesOthers : kReadsOthers;
        }
      }
    }
    if (!open.group.strategy.revisits() && revisits(open)) return kNeedsResult;
    return within_limits(open.group.nest, target_) ? std::string_view() : kTooLarge;
  }

  static void absorb(OpenGroup& open, const Statement& statement, const Dims& outer) {
    Nest& nest = open.group.nest;
    Importer importer(nest, statement.nest, outer);
    const auto forward = [&](const Access& access) -> std::optional<int> {
      for (auto member = open.members.rbegin(); member != open.members.rend(); ++member) {
        if (nest.accesses[member->output.access] == access) return member->output.term;
      }
      return std::nullopt;
    };
    const int term = importer.import(std::span(&statement.output.term, 1), forward)[0];
    open.members.push_back(
        {statement.node, {nest.add(importer.translate(statement.output.access)), term}});
    for (const Touch& touch : statement.touches) {
      open.touches.push_back(
          {touch.view, nest.add(importer.translate(touch.access)), touch.writes});
    }
  }

  /// The state of a group before a join. Groups only grow, so sizes are enough to undo the join.
  struct Checkpoint {
    explicit Checkpoint(const OpenGroup& open)
        : extents(open.group.nest.extents),
          loops(open.group.nest.loops),
          loop_count(open.group.nest.loop_count),
          strategy(open.group.strategy),
          accesses(open.group.nest.accesses.size()),
          terms(open.group.nest.terms.size()),
          touches(open.touches.size()) {}

    void restore(OpenGroup& open) const {
      Nest& nest = open.group.nest;
      nest.extents = extents;
      nest.loops = loops;
      nest.loop_count = loop_count;
      nest.accesses.resize(accesses);
      nest.terms.resize(terms);
      open.group.strategy = strategy;
      open.touches.resize(touches);
      open.members.pop_back();
    }

    Dims extents, loops;
    int loop_count;
    Strategy strategy;
    std::size_t accesses, terms, touches;
  };

  const Tape& tape_;
  const device::Target& target_;
  std::vector<OpenGroup> groups_;
  int closed_ = 0;
};

/// Keeps only the stores that something outside the group reads, and what they need.
Group close(const OpenGroup& open, const std::vector<bool>& stored) {
  std::vector<int> accesses;
  std::vector<int> terms;
  for (const Member& member : open.members) {
    if (!stored[member.node]) continue;
    const auto earlier = std::find(accesses.begin(), accesses.end(), member.output.access);
    if (earlier != accesses.end()) {
      terms[earlier - accesses.begin()] = member.output.term;
    } else {
      accesses.push_back(member.output.access);
      terms.push_back(member.output.term);
    }
  }
  const Nest& nest = open.group.nest;
  const Dims outer = nest.outer_axes();
  Group group{{}, {}, open.group.strategy, open.group.reason, open.members.back().node};
  group.nest.extents = take(nest.extents, outer);
  group.nest.loops = take(nest.loops, outer);
  Importer importer(group.nest, nest, outer);
  terms = importer.import(terms);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    group.outputs.push_back({group.nest.add(importer.translate(accesses[i])), terms[i]});
  }
  return group;
}

}  // namespace

std::vector<Group> group_statements(const Tape& tape, const Dependences& dependences,
                                    const std::vector<Statement>& statements,
                                    const device::Target& target) {
  Grouper grouper(tape, target);
  std::vector<int> group_of(tape.nodes.size(), -1);
  std::vector<bool> stored(tape.nodes.size());
  int stage = 0;
  for (const Statement& statement : statements) {
    if (dependences.stage(statement.node) != stage) grouper.close_all();
    stage = dependences.stage(statement.node);
    const int group = group_of[statement.node] = grouper.place(statement);
    stored[statement.node] = dependences.survives(statement.node);
    for (const int source : statement.sources) {
      if (group_of[source] != group) stored[source] = true;
    }
  }
  std::vector<Group> groups;
  for (const OpenGroup& open : grouper.groups()) groups.push_back(close(open, stored));
  return groups;
}

}  // namespace striate::fusion
