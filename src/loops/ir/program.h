#pragma once

#include <deque>
#include <string>

#include "loops/ir/stmt.h"
#include "striate/error.h"

namespace striate::loops {

/// A statement or a loop cannot be compiled, and is left to Python. The message says why.
struct Unsupported : Error {
  using Error::Error;
};

/// Where an Array may lie. An input has a negative root, and each allocation in the program's text
/// has one of its own. Arrays with no root in common share no byte while both are in use.
using Roots = std::set<int>;

/// The range of an input's or an allocation's offset.
inline constexpr Interval kOffsets{-(std::int64_t{1} << 56), std::int64_t{1} << 56};

/// The elements of an array that lies in registers.
inline constexpr std::int64_t kRegisterArrayLength = 16;

struct Variable {
  DType dtype;
  /// Whether it has the owner of an array, so that the block stays in use while it is in scope.
  bool owns = false;
};

/// A part of a region that is compiled by itself, when it is first called. If it is launched, its
/// first two parameters are the range of units that one thread does, and it returns only to fail.
struct Function {
  Exprs parameters;
  Body body;
  /// Whether its loops have been through the passes already, as part of its caller.
  bool scheduled = false;
  /// For a function that is launched: whether an interrupt may leave some of its units undone.
  bool cancellable = false;
  /// The parameter with the blocks that its callers use, if it may allocate beside them.
  Expr blocks_in_use = {};
  /// Whether its arrays are on a device, so that it launches kernels for them.
  bool offloads = false;
};

/// A kernel for a GPU. Each array in its body has no axes, and has a buffer's number as its own.
struct DeviceKernel {
  int group_size;
  Expr group;
  Expr item;
  Body body;

  struct Buffer {
    DType type;
    /// 0 for those that a launch passes, which come first.
    std::int64_t local_size = 0;
  };
  std::vector<Buffer> buffers = {};
  Exprs arguments = {};
  /// The words of the report that it writes.
  std::vector<int> results = {};
  bool may_fail = false;
  /// Whether it, or a later one, may fail, so that the arrays must be saved first.
  bool may_be_undone = false;
};

/// What became of one of the user's loops, or of the array statements in it.
struct LoopReport {
  /// "file:line".
  std::string place;
  bool vectorised = false;
  bool parallel = false;
  /// Whether it is a grid when it runs on a device.
  bool launched = false;
  /// Why its turns keep their order, if they do.
  std::string serial_because = {};
};

/// A region of compiled loops. Its first function is its entry.
struct Program {
  Pool pool;
  std::vector<Roots> memories;
  /// The memories that are small arrays in a function's registers. They need no Allocate.
  std::set<std::int64_t> in_registers;
  std::vector<Variable> variables;
  std::deque<Function> functions;
  std::vector<LoopReport> loops;
  int labels = 0;
  /// Whether a `prange` runs in order, and is checked for races.
  bool checks_races = false;

  // For a device.
  std::deque<DeviceKernel> kernels;
  /// The words of the report that are taken.
  int results = 0;
  /// As in `device::Target`.
  int argument_words = 0;
  int words_per_buffer = 0;

  int new_variable(DType dtype, bool owns = false);
  Expr new_array(DType dtype, Roots roots, Expr offset, const Exprs& shape, const Exprs& strides);
  const Roots& roots(Expr array) const { return memories[array->number]; }
  bool may_alias(Expr a, Expr b) const;
};

/// Appends statements to a body.
class Writer {
 public:
  Writer(Program& program, Body& body, int source)
      : program_(program), body_(&body), source_(source) {}

  Pool& pool() const { return program_.pool; }
  void emit(Stmt stmt) const { body_->push_back(std::move(stmt)); }
  void add(Body body) const { append(*body_, std::move(body)); }
  Program& program() const { return program_; }
  int declare(Expr initial) const;
  Expr read(int variable, Interval range = {}) const;
  void assign(int variable, Expr value) const;
  Expr load(Expr element) const;
  void store(Expr element, Expr value) const;

  struct Allocation {
    Expr array;
    Expr owner;
  };
  /// A packed array, whose axes are nested as `order` lists them, outermost first.
  Allocation allocate(DType dtype, const Exprs& shape, const std::vector<int>& order,
                      int root) const;
  /// In C order, for a pass.
  Expr allocate(DType dtype, const Exprs& shape) const;

  /// While `inside` runs, this writer appends to the body that is returned.
  Body capture(const std::function<void()>& inside);
  void loop(Expr begin, Expr end, Order order, const std::function<void(Expr)>& inside);
  /// A loop for each extent, the first outermost.
  void nest(const Exprs& shape, Order order, const std::function<void(const Exprs&)>& inside);
  void when(Expr condition, const std::function<void()>& inside);

 private:
  Program& program_;
  Body* body_;
  int source_;
};

/// Throws Unsupported if there is none.
Op op_named(std::string_view name);

/// The range of a counter.
Interval range_between(Expr begin, Expr end);
/// The strides of a packed array.
Exprs packed_strides(DType dtype, const Exprs& shape, const std::vector<int>& order);

}  // namespace striate::loops
