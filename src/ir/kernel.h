#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "striate/dims.h"
#include "striate/dtype.h"

/// The kernel IR: typed values in SSA form, mutable variables, and structured control flow.
///
/// Values have real dtypes only; `ir::Number` builds complex numbers from pairs. A Float16 value
/// can only be loaded, stored and converted, and a Bool never lies in memory. Integers wrap. Floats
/// round after every instruction.
namespace striate::ir {

using Id = std::int32_t;
inline constexpr Id kNone = -1;

/// What an instruction does. Passes ask ir/traits.h what sort of code they have.
enum class Code : std::uint8_t {
  Constant,  // `attribute` holds the bits
  Argument,  // launch word number `attribute`
  GroupId,
  ItemId,  // within the group

  // Div and Rem of integers truncate, and must not trap: the divisor is not 0, nor -1 under the
  // minimum. Min and Max of floats return NaN if either is, and order -0 below +0. Shift counts
  // are below the width. With the attribute `kNoWrap`, an integer Add, Sub, Mul or Convert is known
  // to give its exact value wherever that is used.
  Add,
  Sub,
  Mul,
  Div,
  Rem,
  Min,
  Max,
  And,
  Or,
  Xor,
  Shl,
  Shr,
  Equal,
  NotEqual,
  Less,
  LessEqual,

  Neg,
  Not,
  Popcount,  // these two take UInt32 and UInt64
  Clz,       // of 0, the width
  Abs,       // floats only, as are the square root, the roundings and Fma
  Sqrt,
  Floor,
  Ceil,
  Trunc,
  Rint,
  Fma,      // (a, b, c): a * b + c, rounded once
  Select,   // (condition, if true, if false)
  Convert,  // as a C cast; a float that becomes an integer must fit it
  Bitcast,
  Math,  // the STRIATE_MATH function `Op(attribute)`, on floats

  // Memory: `attribute` is the buffer, and indices count its elements. A false mask skips the
  // access, and a skipped load gives 0.
  Load,         // (index, mask)
  Store,        // (index, mask, value)
  LoadVector,   // (index, mask): `width` elements from an address aligned to their total size
  Extract,      // (vector): element number `attribute`
  StoreVector,  // (index, mask, values...), aligned likewise
  LoadLanes,    // (index, stride, lane, mask): element index + lane * stride
  StoreLanes,   // (index, stride, value, mask)
  Atomic,       // (index, mask, value, expected?): a relaxed `atomic`; gives the old element
  Fold,         // (index, count, centre?): `fold` of a run of elements

  Shuffle,      // (value): from the item of the sub-group whose id differs by xor with `attribute`
  ShuffleFrom,  // (value, Int32 position): from that item of the sub-group
  // (Int32): a UInt32 with a bit for each item of the sub-group whose low `attribute` bits are the
  // same as this one's
  Match,
  // For the whole group; orders its memory accesses. Between lane loops it is only a marker.
  Barrier,
  GridBarrier,  // for the whole launch
  Fence,        // orders this item's accesses, as seen within `Scope(attribute)`
  Any,          // (Bool): whether it holds in any lane that runs with this one; uniform

  Variable,  // (initial value)
  Read,      // (variable)
  Assign,    // (variable, value)

  // These own a body, and their value is the counter within it. Their operands are uniform.
  For,    // (begin, end, step), with step > 0
  Lanes,  // (count): an Int32 counter, whose iterations are independent and run as SIMD lanes

  // These own a body and have no value. With items their conditions may vary. With lane loops they
  // are uniform, and masks do the rest; a uniform variable that is declared inside a lane loop
  // belongs to the lanes that run together.
  If,    // (condition)
  Loop,  // repeats until an Exit
  Exit,  // (condition): leaves the Loop, in whose own body it stands, if the condition holds

  // Only compiled loops use the rest, on a CPU and outside lane loops.
  Block,  // owns a body, which a Leave at any depth may end
  Leave,  // (condition): goes to the end of the enclosing Block whose id is `attribute`
  // (a, b), both Int64: whether the exact result of `Code(attribute)`, which is Add, Sub or Mul,
  // does not fit
  Overflows,
  Call,      // (address, a, b, c): a C function of Int64s, which may touch any passed buffer
  CallMath,  // (address, x, y?): a pure C function of Float64s
};

inline constexpr std::uint64_t kNoWrap = 1;
/// The attribute of an If whose condition seldom holds.
inline constexpr std::uint64_t kRare = 1;

/// On 32- and 64-bit integers, in passed or local buffers. Add also takes floats where
/// `Target::float_atomics` says so. Exchange and CompareExchange also take floats, and compare
/// bits.
enum class AtomicKind : std::uint8_t { Add, Min, Max, And, Or, Xor, Exchange, CompareExchange };

/// Ordered from narrow to wide: each scope contains the earlier ones, so scopes may be compared.
enum class Scope : std::uint8_t { Group, Device, System };

/// What a Fold computes. The order of its additions depends on the count alone.
enum class FoldKind : std::uint8_t {
  Sum,      // of x - centre, if there is a centre
  Squares,  // the sum of (x - centre)^2
  Product,
  Min,
  Max,
  ArgMin,  // the first position, as Int64; NaN wins
  ArgMax,
};

/// A Fold deals floats to `kFoldSlots` partial results, so that its order does not depend on the
/// width of a vector. After each `kFoldRun` elements those join their totals, as in NumPy's
/// pairwise sum. The elements that fill no whole round join the totals directly, and a tree
/// combines these.
inline constexpr int kFoldSlots = 32;
inline constexpr int kFoldRun = 16 * kFoldSlots;

/// The type of a Fold's result. Floats are added and multiplied in double precision.
constexpr DType fold_type(FoldKind kind, DType element) {
  switch (kind) {
    case FoldKind::Sum:
    case FoldKind::Squares:
    case FoldKind::Product: return is_float(element) ? DType::Float64 : element;
    case FoldKind::ArgMin:
    case FoldKind::ArgMax: return DType::Int64;
    case FoldKind::Min:
    case FoldKind::Max: break;
  }
  return element;
}

struct Instruction {
  Code code = Code::Constant;
  DType type = DType::Bool;
  /// Whether the value may differ between lanes or between the items of a group.
  bool varying = false;
  std::uint8_t width = 1;
  FoldKind fold = FoldKind::Sum;
  AtomicKind atomic = AtomicKind::Add;
  /// In a user's kernel: the instruction's source line, as an index into `Kernel::sites`.
  std::int32_t site = -1;
  std::uint64_t attribute = 0;
  /// Ids. An absent mask or centre is `kNone`.
  Dims operands = {};
  std::vector<Id> body = {};
};

struct Buffer {
  DType type;
  /// Zero for a buffer that the launch passes. Otherwise each group has this many elements.
  std::int64_t local_size = 0;
  bool written = false;
  /// Whether each item has `local_size` elements of its own, rather than each group.
  bool per_item = false;
  /// Whether it is only written, and too large for a CPU's caches, so that stores should bypass
  /// them.
  bool streamed = false;
  /// For a CPU's local buffer: whether it is small, and indexed so that it can lie in registers.
  bool in_registers = false;
  /// In a user's kernel: the array's name, for messages. Empty for the library's own scratch.
  std::string label = {};
  /// With `one_origin`: buffers never reach the same byte if their sets differ and neither is 0.
  int alias_set = 0;
};

/// What a kernel's author says about it. A pass that rebuilds a kernel keeps them all.
struct Properties {
  /// Whether passed buffers may overlap.
  bool aliased = false;
  /// Whether a load from a passed buffer may follow a store to the same element. If not, equal
  /// loads are shared and hoisted, and the interpreter reads and writes arrays in place.
  bool ordered_accesses = false;
  /// Whether division, roots and math functions may be the device's quick, less exact ones.
  bool fast_math = false;
  /// Whether the device's compiler may unroll its loops. The schedules unroll their own.
  bool may_unroll = false;

  // These matter only on a CPU.

  /// Whether the race checker runs the kernel, one item at a time.
  bool checked = false;
  /// Whether the kernel may have masks, short lane loops or none, and so should be compiled early.
  bool interprets_slowly = false;
  /// Whether to work on several vectors of a lane loop at once, to hide latency.
  bool interleaves = true;
  /// Whether loops should prefetch for the next group, because they hop between short rows.
  bool prefetches = false;
  /// Whether the kernel may have 64-bit indices beside narrower data. The number of lanes then
  /// suits most of its values, rather than the widest.
  bool wide_indices = false;
  /// Whether all passed buffers start at one address, so that an index can reach any memory.
  bool one_origin = false;
  /// Whether its branches are real jumps, so that no work should be moved out of them.
  bool branches = false;
};

/// A kernel runs once for each group of a launch, in no order.
struct Kernel : Properties {
  std::string name;
  /// Items in a group, each of which runs the body: the form for GPUs. With 0, one thread runs the
  /// body for the group and `Lanes` loops supply the parallelism: the form for CPUs.
  int group_size = 0;
  /// For a GPU: how many groups should fit a compute unit together, even if registers spill.
  int wanted_groups = 0;
  /// The buffers that the launch passes come first.
  std::vector<Buffer> buffers;
  int passed_buffers = 0;
  /// The type of each 64-bit launch word. A narrower value lies in the low bytes.
  std::vector<DType> arguments;
  /// Indexed by id. Only the instructions that `body` reaches are run.
  std::vector<Instruction> instructions;
  std::vector<Id> body;

  /// How many items have ids that differ only in the group's last axis: a divisor of `group_size`.
  int row_length = 0;
  /// "file:line" of the user's code. Never printed in source text.
  std::vector<std::string> sites;
  /// For a function, the parts of its result. A function has no buffers, and `arguments` lists its
  /// parameters.
  std::vector<Id> results;

  const Instruction& operator[](std::int64_t id) const { return instructions[id]; }
};

/// The number of items that a Shuffle can reach.
inline constexpr int kSubGroupSize = 32;

/// Calls `visit(id)` for each instruction that `block` reaches, in program order.
template <class Visit>
void walk(const Kernel& kernel, const std::vector<Id>& block, const Visit& visit) {
  for (const Id id : block) {
    visit(id);
    walk(kernel, kernel[id].body, visit);
  }
}

/// Whether `test(instruction)` holds for any instruction that `block` reaches.
template <class Test>
bool reaches(const Kernel& kernel, const std::vector<Id>& block, const Test& test) {
  bool found = false;
  walk(kernel, block, [&](Id id) { found = found || test(kernel[id]); });
  return found;
}

inline bool reaches(const Kernel& kernel, const std::vector<Id>& block, Code code) {
  return reaches(kernel, block, [code](const Instruction& each) { return each.code == code; });
}

}  // namespace striate::ir
