#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "striate/dims.h"
#include "striate/error.h"
#include "striate/op.h"
#include "striate/scalar.h"

/// The typed builder behind kernels in Python and in C++.
namespace striate::trace {

// Handles, valid for one trace.
struct Number {
  int id = -1;
};
/// An array or a view of one. With no axes it is an element, which can be loaded and stored.
struct View {
  int id = -1;
};
struct Variable {
  int id = -1;
};

/// A place in the user's source, for messages.
struct Location {
  std::string file;
  int line = 0;
  /// The line's text and the characters of it to mark, if they are known.
  std::string text = {};
  int column = 0;
  int end_column = 0;
};

/// Python's `start:stop:step`. The step is a constant.
struct Slice {
  std::optional<Number> start = {};
  std::optional<Number> stop = {};
  std::int64_t step = 1;
};
using Subscript = std::variant<Number, Slice>;

enum class Position : std::uint8_t {
  GlobalId,
  LocalId,
  GroupId,
  GlobalSize,
  LocalSize,
  GroupCount
};
enum class Atomic : std::uint8_t {
  Add,
  Sub,
  Min,
  Max,
  And,
  Or,
  Xor,
  Exchange,
  CompareExchange,
  Load,
  Store
};
enum class MemoryOrder : std::uint8_t { Relaxed, Acquire, Release, AcqRel, SeqCst };
enum class MemoryScope : std::uint8_t { Group, Device, System };
/// The items that take part in a collective operation.
enum class Team : std::uint8_t { SubGroup, Group };
enum class Collective : std::uint8_t { Reduce, InclusiveScan, ExclusiveScan };
/// How a shuffle names the item that it reads. If that item is out of range, `Up`, `Down` and `Xor`
/// give the item's own value, and `From` wraps.
enum class Shuffle : std::uint8_t { From, Up, Down, Xor };

/// Items in a sub-group, on every device; the last of a group may have fewer.
inline constexpr int kSubGroupSize = 32;

/// What a wait throws after `Tracer::raise`.
struct Raised : Error {
  Raised(const std::string& message, int kind) : Error(message), kind(kind) {}
  int kind;
};

struct State;

/// Builds one kernel from a front end's calls, for one device and one kind of launch.
///
/// The front end's function is run several times, until what is known of the variables stops
/// changing: their dtypes, and whether they differ between items. That function must make the same
/// calls each time, given the same answers. The methods throw KernelError, which shows the current
/// location.
class Tracer {
 public:
  explicit Tracer(State& state) : state_(&state) {}

  void locate(const Location& location);
  [[noreturn]] void fail(const std::string& message) const;

  /// The launch's arguments.
  int argument_count() const;
  std::variant<Number, View> argument(int index);
  /// Sets the name that messages use for an array.
  void name(View view, const std::string& text);

  // Numbers follow NumPy. Literals, weak arguments, ids, extents and range counters are weak, and
  // so is arithmetic on them alone, which is done in int64 or float64.
  Number constant(const Scalar& value);
  DType dtype(Number x) const;
  bool weak(Number x) const;
  /// The value of `x`, if it is a literal or weak integer or bool arithmetic on literals.
  std::optional<Scalar> known(Number x) const;
  /// The value of `x`, for use as a size. If it comes from integer arguments or extents, the kernel
  /// is specialised on those, and until the next trace the answer is a placeholder.
  std::int64_t require_constant(Number x);
  Number apply(Op op, std::span<const Number> operands);
  /// Converts `x` to `dtype`. With `weak` the result is weak, as for Python's `int(x)` and
  /// `float(x)`.
  Number cast(Number x, DType dtype, bool weak = false);
  /// Reinterprets the bits of `x`. Both dtypes must be real and of one size.
  Number bitcast(Number x, DType dtype);
  Number part(Number x, bool imaginary);
  Number complex(Number real, Number imaginary);
  Number fma(Number a, Number b, Number c);
  Number popcount(Number x);
  Number clz(Number x);

  /// Returns the variable for `key`, which must be the same in each trace, and differ between
  /// variables, also those of two calls of one helper. Asking again gives the same variable. A read
  /// promotes the assignments that reach it.
  Variable variable(std::uint64_t key);
  void assign(Variable variable, Number value);
  /// Returns the variable's value. Throws if no assignment to it has been traced yet.
  Number read(Variable variable);
  /// A variable may instead hold views of one dtype and rank, which then keep their identity. Views
  /// that go into the same meeting of paths at once have the same `arrival`.
  void assign(Variable variable, View value, int arrival);
  /// With `at_top`, this is the top of a loop, and later assignments end its turns.
  View read_view(Variable variable, bool at_top);

  // Control flow nests. After `break_`, `continue_` or `return_` the rest of its block is dead, and
  // need not be traced. A number that is made in a block cannot be used after it, except through a
  // variable.
  void begin_if(Number condition);
  void begin_else();
  void end_if();
  /// `while`: begin_loop, the condition, loop_while, the body, end_loop.
  void begin_loop();
  void loop_while(Number condition);
  /// `for` over Python's range: gives the counter. Ends with `end_loop`.
  Number begin_range(Number start, Number stop, Number step);
  void end_loop();
  void break_();
  void continue_();
  /// These two calls enclose the body of a helper, whose results go through variables.
  void begin_call();
  void end_call();
  /// Leaves the innermost helper, or else the kernel.
  void return_();

  int ndim(View view) const;
  DType dtype(View view) const;
  Number extent(View view, int axis);
  /// Returns a part of `view`. Negative indices count from the end. A bad one is reported, and
  /// accesses through it are skipped.
  View index(View view, std::span<const Subscript> subscripts);
  View permute(View view, const Dims& axes);
  /// The same elements in another shape, in C order. The axes from `first` on are replaced by
  /// `extents`. It is a fault if they are not contiguous, or have another size.
  View reshape(View view, int first, std::span<const Number> extents);
  /// Whether it is a part of one argument, local array or private array, and may have gaps.
  bool may_have_gaps(View view) const;
  /// Whether it is a small result of array arithmetic, which is best indexed by constants.
  bool is_small_temporary(View view) const;
  /// Compiles in the extents of `view` that are short at this launch.
  void fix_short_extents(View view);
  Number load(View element);
  /// Stores `value`, and casts it as an assignment to an array does.
  void store(View element, Number value);
  /// Applies an atomic operation, and returns the old value. `expected` is for CompareExchange;
  /// `value` is ignored by Load.
  Number atomic(Atomic kind, View element, Number value, std::optional<Number> expected = {},
                MemoryOrder order = MemoryOrder::Relaxed, MemoryScope scope = MemoryScope::Device);
  void fence(MemoryScope scope);
  /// Scratch arrays: a local one is shared by a group, and a private one belongs to one item. Their
  /// contents start undefined.
  View local_array(const Shape& shape, DType dtype);
  View private_array(const Shape& shape, DType dtype);

  int rank() const;
  /// An id or a size along one axis of the launch. The last axis is the fastest. A negative axis
  /// counts from the end.
  Number position(Position which, int axis);
  /// The item's number in its group, in C order; sub-groups are runs of those numbers.
  Number local_linear_id();
  /// Waits for the team. On the CPU it is a fault if an item skips a group's barrier that others
  /// reach, and then comes to another.
  void barrier(Team team = Team::Group);
  /// Where `meets_at_counter` holds, it needs an int64 element that is 0 at the launch.
  void grid_barrier(std::optional<View> counter = {});
  /// Whether the device has no grid barrier of its own, but its groups can wait for each other.
  bool meets_at_counter() const;
  /// Reduces or scans `x` over a group or a sub-group. `op` is Add, Multiply, Minimum, Maximum, or
  /// a bitwise or logical and, or, xor. Items that have returned, or that a condition leaves out,
  /// count as the identity.
  Number collective(Collective kind, Team team, Op op, Number x);
  Number shuffle(Shuffle kind, Number x, Number where);
  /// A uint32 with a bit for each item of the sub-group in which the condition holds.
  Number ballot(Number condition);

  /// Philox4x32-10: a function of its three integers alone, the same on every device. `dtype` is
  /// uint32 or uint64 for bits, or a float for a number in [0, 1).
  Number random(Number seed, Number counter, Number stream, DType dtype);
  /// A standard normal number.
  Number random_normal(Number seed, Number counter, Number stream, DType dtype);

  /// Prints text and numbers. The pieces are joined as they are, and appear at the next wait.
  void print(std::span<const std::variant<std::string, Number>> pieces);
  /// Asserts `condition`. If it fails the item goes on, and a wait for the launch throws
  /// AssertionError.
  void check(Number condition, const std::string& message);
  /// Ends the item, also from inside a helper. A wait for the launch throws `Raised`.
  void raise(int kind, const std::string& message);

  /// Sets the result of a `TracedFunction`. Call it once all blocks are closed.
  void set_result(Number value);

  /// For the library's own use.
  State& state() const { return *state_; }

 private:
  State* state_;
};

}  // namespace striate::trace
