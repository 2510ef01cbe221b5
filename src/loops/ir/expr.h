#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/constant.h"
#include "core/hash.h"
#include "striate/op.h"

/// The expressions of the loop IR. They are pure, and belong to no place in the program: whatever
/// reads memory or a variable is a statement that defines a symbol.
namespace striate::loops {

struct Node;
class Pool;

/// A handle to a node, or null. Equal expressions are one node, so handles compare as values do.
class Expr {
 public:
  Expr() = default;
  explicit Expr(const Node* node) : node_(node) {}

  const Node* operator->() const { return node_; }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Expr&) const = default;
  /// By age, so that sets of expressions have the same order on every run.
  std::strong_ordering operator<=>(const Expr& other) const;
  Expr operator[](std::size_t operand) const;

 private:
  const Node* node_ = nullptr;
};
using Exprs = std::vector<Expr>;

/// The values that an integer can have. An end of Int64 also stands for all that lies beyond it.
struct Interval {
  std::int64_t low = INT64_MIN;
  std::int64_t high = INT64_MAX;

  static Interval of(DType dtype);
  bool contains(const Interval& other) const { return low <= other.low && other.high <= high; }
  bool is_bounded() const { return low != INT64_MIN && high != INT64_MAX; }
  Interval hull(const Interval& other) const;
  bool operator==(const Interval&) const = default;
};

/// The exact range of an Add, Subtract or Multiply, or null if that may not fit Int64.
std::optional<Interval> exact_range(Op op, const Interval& a, const Interval& b);

struct Node {
  enum class Kind : std::uint8_t {
    Constant,
    Parameter,  // an input of the region
    Symbol,     // a statement's result

    // Int64 polynomials in a normal form, which do not overflow. Their other operands are atoms.
    Sum,      // `number` plus each operand times its factor
    Product,  // of two or more atoms

    Apply,      // `op` as NumPy has it, on operands that are already promoted
    Exact,      // an Add, Subtract or Multiply of Int64s that is checked for overflow
    Overflows,  // whether that overflows
    Cast,       // as `astype`
    Truncate,   // a float that is known to fit, as an Int64
    Part,       // real if `number` is 0, and else imaginary
    Complex,
    Fma,
    Libm,  // function `number` of the C library, on Float64s

    // Indexing. A loop's guard may show that the first three are just their first operand.
    Wrap,     // (index, extent): counted from the end if it is negative
    Clamp,    // (bound, extent): an end of a slice
    Natural,  // (length): 0 if it is negative
    InRange,  // (position, extent)

    Array,    // (offset, extents..., strides...): the memory of `Program::memories[number]`
    Element,  // (array, positions...)
  };

  Kind kind;
  DType dtype;
  Op op = Op::Add;
  std::int64_t number = 0;
  Constant bits = {};
  Exprs operands = {};
  std::vector<std::int64_t> factors = {};

  // The pool fills these in.
  Interval range = {};
  /// The symbols and parameters in it, oldest first.
  Exprs symbols = {};
  /// The id of its newest symbol, or -1 if it has only parameters.
  int newest = -1;
  int id = 0;
  Pool* pool = nullptr;
};
using Kind = Node::Kind;

inline std::strong_ordering Expr::operator<=>(const Expr& other) const {
  return node_->id <=> other->id;
}
inline Expr Expr::operator[](std::size_t operand) const { return node_->operands[operand]; }

/// Owns the nodes of one program. Not thread-safe.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  Expr integer(std::int64_t value, DType dtype = DType::Int64);
  Expr truth(bool value) { return integer(value ? 1 : 0, DType::Bool); }
  Expr constant(const Scalar& value, DType dtype);
  Expr symbol(DType dtype, Interval range = {}, Kind kind = Kind::Symbol);
  /// The node as it is given, or a constant if its range has one value. See `build`.
  Expr intern(Node node);
  /// The id that the next node will get.
  int next_id() const { return static_cast<int>(nodes_.size()); }

 private:
  Expr add(Node node);

  std::deque<Node> nodes_;
  std::unordered_map<Digest, Expr, Digest::Hash> known_;
};

/// What the ranges of a node's operands say about its own.
Interval infer_range(const Node& node);

/// The value of a constant integer or truth value.
std::optional<std::int64_t> known(Expr x);
inline bool is(Expr x, std::int64_t value) { return known(x) == value; }
std::optional<double> known_real(Expr x);
inline bool is_apply(Expr x, Op op) { return x->kind == Kind::Apply && x->op == op; }
bool mentions(Expr x, Expr symbol);
/// The time that an operation on real numbers takes, where a sum takes 1.
int cost_of(Op op);

// These simplify what they make.

/// A node of any kind that has operands.
Expr build(Node node);
Expr build(Kind kind, DType dtype, Exprs operands, std::int64_t number = 0);
/// The operands have the dtypes that the operation computes in.
Expr apply(Op op, Exprs operands);
Expr cast(Expr x, DType dtype);
inline Expr like(Expr model, double value) { return model->pool->constant(value, model->dtype); }

/// On Int64s these make polynomials, so the caller must know that the result fits.
Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
Expr operator+(Expr a, std::int64_t b);
inline Expr operator-(Expr a, std::int64_t b) { return a + -b; }
Expr operator*(Expr a, std::int64_t b);

inline Expr min(Expr a, Expr b) { return apply(Op::Minimum, {a, b}); }
inline Expr max(Expr a, Expr b) { return apply(Op::Maximum, {a, b}); }
inline Expr floor_divide(Expr a, Expr b) { return apply(Op::FloorDivide, {a, b}); }
inline Expr ceil_divide(Expr a, Expr b) { return floor_divide(a + b - 1, b); }
inline Expr less(Expr a, Expr b) { return apply(Op::Less, {a, b}); }
inline Expr at_most(Expr a, Expr b) { return apply(Op::LessEqual, {a, b}); }
inline Expr equal(Expr a, Expr b) { return apply(Op::Equal, {a, b}); }
inline Expr both(Expr a, Expr b) { return apply(Op::BitwiseAnd, {a, b}); }
inline Expr either(Expr a, Expr b) { return apply(Op::BitwiseOr, {a, b}); }
inline Expr negation(Expr x) { return apply(Op::BitwiseInvert, {x}); }
inline Expr select(Expr condition, Expr a, Expr b) { return apply(Op::Where, {condition, a, b}); }
inline Expr in_range(Expr x, Expr extent) { return build(Kind::InRange, DType::Bool, {x, extent}); }

/// The atoms of a polynomial. Anything else is its own atom, and a constant has none.
Exprs atoms(Expr x);
/// `x` as `factor * atom + rest`, where only `factor` may have the atom again.
struct Split {
  Expr factor;
  Expr rest;
};
Split split(Expr x, Expr atom);

/// Rebuilds expressions from their leaves up, and passes each rebuilt node through a function.
class Rewriter {
 public:
  explicit Rewriter(std::function<Expr(Expr)> change = {}) : change_(std::move(change)) {}

  void replace(Expr from, Expr to) { done_[from->id] = to; }
  Expr operator()(Expr x);

 private:
  std::function<Expr(Expr)> change_;
  std::unordered_map<int, Expr> done_;
};
Expr substitute(Expr x, Expr from, Expr to);

/// Calls `visit` once for each node of the expressions.
void for_each_node(std::span<const Expr> roots, const std::function<void(Expr)>& visit);

// Offsets and strides count real numbers, so that the parts of a complex array are arrays too.
inline int rank(Expr array) { return static_cast<int>(array->operands.size() / 2); }
inline Expr extent(Expr array, int axis) { return array[1 + axis]; }
inline Expr stride(Expr array, int axis) { return array[1 + rank(array) + axis]; }
Exprs shape_of(Expr array);
Expr element_count(Expr array);
Expr element(Expr array, const Exprs& positions);
/// An element's offset.
Expr address(Expr element);

}  // namespace striate::loops
