#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/constant.h"
#include "core/overlap.h"
#include "core/promotion.h"
#include "ir/kernel.h"

namespace striate::fusion {

enum class Reduction : std::uint8_t {
  Sum,
  Product,
  Min,
  Max,
  ArgMin,
  ArgMax,
  Deviation,  // the sum of squared distances from the mean, of real floats
};

constexpr bool gives_position(Reduction reduction) {
  switch (reduction) {
    case Reduction::ArgMin:
    case Reduction::ArgMax: return true;
    case Reduction::Sum:
    case Reduction::Product:
    case Reduction::Min:
    case Reduction::Max:
    case Reduction::Deviation: break;
  }
  return false;
}

/// The operation that joins the results of two parts, if one does.
constexpr std::optional<Op> joining_op(Reduction reduction) {
  switch (reduction) {
    case Reduction::Sum: return Op::Add;
    case Reduction::Product: return Op::Multiply;
    case Reduction::Min: return Op::Minimum;
    case Reduction::Max: return Op::Maximum;
    case Reduction::ArgMin:
    case Reduction::ArgMax:
    case Reduction::Deviation: break;
  }
  return std::nullopt;
}

/// One operand of a node.
struct Input {
  enum class Kind : std::uint8_t {
    None,
    View,      // of the node's shape
    Constant,  // number `id` of the tape
    Position,  // the Int64 index in the output, which is C-contiguous
    Table,  // a view of the node's shape, whose elements are only where a search or gather starts
    Reach,  // a view of all that may be read through the Table
  };
  Kind kind = Kind::None;
  /// The dtype that the input is cast to before use.
  DType type = DType::Bool;
  std::int16_t id = 0;

  bool has_view() const {
    switch (kind) {
      case Kind::View:
      case Kind::Table:
      case Kind::Reach: return true;
      case Kind::None:
      case Kind::Constant:
      case Kind::Position: break;
    }
    return false;
  }
};

/// One recorded operation. An input view is the output view itself, or is disjoint from it.
struct Node {
  enum class Kind : std::uint8_t {
    Copy,
    Apply,
    Call,
    Reduce,  // of one input, or of `op` on two
    Locate,  // (index, extent, stride): the offset of an index, or 0 if it is out of range
    Gather,  // (offset, table, reach): the element that far from the table's
    Search,  // (x, length, stride, table, reach): how many sorted elements are `op` than x
    Check,   // (x, low, high, serial): if x is outside [low, high), stores it and the serial
  };
  Kind kind = Kind::Copy;
  Op op = {};
  Reduction reduction = {};
  /// The dtype of the value, before it is cast to that of the output.
  DType result = DType::Bool;
  /// The reduced axes, which hold at least two elements. The output has them with extent 1.
  /// For a Call, the number of its function.
  std::uint32_t axes = 0;
  std::array<Input, kMaxOperands> inputs = {};
  std::int32_t output = 0;
  /// During a profile, where in the program the node was recorded, or -1 if that is not known.
  std::int32_t origin = 0;

  AxisMask reduced() const { return kind == Kind::Reduce ? axes : 0; }
};

/// A layout and a dtype over part of a storage. It always has at least one element.
struct View {
  int storage;
  int layout;
  DType dtype;
  std::int64_t offset;  // in bytes
  /// The view of the same storage that was added before this one, or -1.
  int previous;
};

/// What planning needs to know about a storage.
struct StorageFacts {
  std::int64_t bytes;
  /// Whether it has memory already.
  bool resident = false;
  /// Whether anything can read it after this tape.
  bool live = true;
  /// Whether a node writes it. After `truncate`, that node may no longer be on the tape.
  bool written = false;
  int last_view = -1;
  /// Bounds on the offsets of the storage's views.
  std::int64_t least_offset = INT64_MAX;
  std::int64_t greatest_offset = INT64_MIN;
};

struct TypedConstant {
  Constant value;
  DType dtype;
};

/// A function of numbers, for one set of dtypes.
struct Function {
  /// Unique in the process.
  std::uint64_t serial;
  ir::Kernel body;
  /// A power of two. Above 1 the function is *wide*: its first operand is a Position, and its body
  /// takes `position / width` and gives the real values of `width` neighbouring elements. A
  /// schedule that visits neighbours together runs the body once for all of them.
  int width;
  bool has_loops;
};
using FunctionRef = std::shared_ptr<const Function>;
FunctionRef make_function(ir::Kernel body, int width = 1);

/// Recorded operations, in program order. Their views, layouts and the like are numbered by first
/// use and stored once, so that programs of the same structure make equal tapes.
struct Tape {
  std::vector<Node> nodes;
  std::vector<View> views;
  std::vector<LayoutRef> layouts;
  std::vector<StorageFacts> storages;
  std::vector<TypedConstant> constants;
  std::vector<FunctionRef> functions;

  int add_function(const FunctionRef& function);
  int add_view(int storage, const LayoutRef& layout, DType dtype, std::int64_t offset);
  /// Keeps the first `count` nodes, and what they use.
  void truncate(int count);
  void clear();

  const Layout& layout(int view) const { return *layouts[views[view].layout]; }
  Region region(int view) const {
    return {&layout(view), views[view].offset, itemsize(views[view].dtype)};
  }
  bool overlap(int a, int b) const {
    return a == b || (views[a].storage == views[b].storage && !disjoint(region(a), region(b)));
  }
  /// Whether the view is all of its storage.
  bool whole(int view) const {
    return layout(view).dense() &&
           layout(view).size() * itemsize(views[view].dtype) == storages[views[view].storage].bytes;
  }
  /// The first view of the same storage with the same offset.
  int anchor(int view) const;

 private:
  int add_layout(const LayoutRef& layout);

  /// A lookup hint: for each value of a digest's low bits, the last layout with those bits. An
  /// entry may be out of date.
  std::array<std::int16_t, 64> hints_ = {};
};

template <class Visit>
void for_each_read(const Node& node, const Visit& visit) {
  for (const Input& input : node.inputs) {
    if (input.kind == Input::Kind::View || input.kind == Input::Kind::Reach) visit(int{input.id});
  }
}

}  // namespace striate::fusion
