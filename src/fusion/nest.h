#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "fusion/tape.h"

namespace striate::fusion {

/// An affine walk over a storage, or with no storage an affine integer.
struct Access {
  int storage = -1;
  /// The view from whose offset `offset` counts, or -1 for the start of the storage. This keeps the
  /// offsets into resident storages out of plans.
  int anchor = -1;
  std::int64_t offset = 0;  // in bytes; without a storage, the first value
  DType dtype = DType::Int64;
  /// In elements. Axes past the end have stride 0.
  Dims strides = {};
  /// Whether a computed offset is added. Such an access never equals one that writes.
  bool indirect = false;

  std::int64_t stride(std::int64_t axis) const { return axis < strides.size() ? strides[axis] : 0; }
  bool same_place(const Access& other) const {
    return storage == other.storage && anchor == other.anchor && offset == other.offset &&
           dtype == other.dtype;
  }
  friend bool operator==(const Access& a, const Access& b);
};

/// One node of an expression. Operands come before their users.
struct Term {
  enum class Kind : std::uint8_t {
    Load,
    Position,
    Constant,
    Imaginary,
    Reinterpret,
    Cast,
    Apply,
    Call,
    Reduce,
    Locate,
    Gather,
    Search,
    Check,
  };
  Kind kind = Kind::Load;
  DType dtype = DType::Bool;
  Op op = {};
  Reduction reduction = {};
  /// An index, by kind: of the term's access, of a Constant, of a Call's function, or of the loop
  /// of a Reduce.
  std::int32_t source = -1;
  std::array<std::int32_t, kMaxOperands> operands = {-1, -1, -1, -1, -1, -1, -1, -1};

  static Term unary(Kind kind, DType dtype, int operand) {
    Term term{kind, dtype};
    term.operands[0] = operand;
    return term;
  }
  bool has_access() const {
    return kind == Kind::Load || kind == Kind::Position || kind == Kind::Gather ||
           kind == Kind::Search;
  }
  friend bool operator==(const Term&, const Term&) = default;
};

/// The kind of term that computes a node. A Copy is a cast.
inline Term::Kind term_kind(const Node& node) {
  switch (node.kind) {
    case Node::Kind::Apply: return Term::Kind::Apply;
    case Node::Kind::Call: return Term::Kind::Call;
    case Node::Kind::Reduce: return Term::Kind::Reduce;
    case Node::Kind::Locate: return Term::Kind::Locate;
    case Node::Kind::Gather: return Term::Kind::Gather;
    case Node::Kind::Search: return Term::Kind::Search;
    case Node::Kind::Check: return Term::Kind::Check;
    case Node::Kind::Copy: break;
  }
  return Term::Kind::Cast;
}

/// A store of a term's value through an access.
struct Output {
  std::int32_t access;
  std::int32_t term;
};

/// Loop 0 runs over the results and loop 1 over the reduced axes, if there are any. Each later loop
/// belongs to a short reduction that one lane or item does alone, inside an expression.
inline constexpr int kKeptLoop = 0;
inline constexpr int kReducedLoop = 1;

/// A loop nest: expressions over a set of axes. Loads see memory as it was before any output was
/// stored.
struct Nest {
  Dims extents;
  /// The loop that each axis belongs to. Within a loop, earlier axes are further out.
  Dims loops;
  int loop_count = 2;
  std::vector<Access> accesses;
  std::vector<Term> terms;

  int add_axis(std::int64_t extent, int loop);
  /// These return the index of the access or term, and reuse an equal one if there is one.
  int add(const Access& access);
  int add(const Term& term);
  int cast(int term, DType dtype);

  Dims axes_of(int loop) const;
  /// The axes of the first two loops.
  Dims outer_axes() const;
};

/// Which terms the roots need.
std::vector<bool> reachable(const std::vector<Term>& terms, std::span<const int> roots);

/// For each term, how many traversals of the reduced axes must finish before its value is known.
std::vector<int> phases(const std::vector<Term>& terms);

/// Roughly the instructions that a term costs, where an addition is 1.
int cost(Term::Kind kind, Op op, DType dtype);
inline int cost(const Term& term) { return cost(term.kind, term.op, term.dtype); }
inline constexpr int kMathCost = 16;

/// Copies expressions from one nest to another.
class Importer {
 public:
  /// `outer` gives the target's axis for each of the source's outer axes.
  Importer(Nest& target, const Nest& source, const Dims& outer);

  /// The access as the target would see it.
  Access translate(int access);
  /// Returns the roots' indices in the target. `forward` may give a term that stands in for a load.
  std::vector<int> import(std::span<const int> roots,
                          const std::function<std::optional<int>(const Access&)>& forward = {});

 private:
  int loop(int source_loop);

  Nest& target_;
  const Nest& source_;
  Dims axes_;
  Dims loops_;
};

}  // namespace striate::fusion
