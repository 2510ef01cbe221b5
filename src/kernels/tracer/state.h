#pragma once

#include <limits>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "ir/collectives.h"
#include "ir/scalar/number.h"
#include "kernels/launch/reports.h"
#include "kernels/tracer/signature.h"
#include "kernels/tracer/type_flow.h"

/// The state behind a `Tracer`, for one trace. The members of `State` are defined in several files,
/// by topic.
namespace striate::trace {

using ir::Value;

inline constexpr std::int64_t kLeast = std::numeric_limits<std::int64_t>::min();
inline constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();

/// What is known of an int64. It removes bounds checks, and lets arithmetic be done in 32 bits.
struct Limits {
  std::int64_t low = kLeast;
  std::int64_t high = kMost;
  /// An upper bound on the value, in terms of the launch. With `exact`, the value equals it.
  std::optional<Bound> upper = {};
  bool exact = false;

  bool fits_32_bits() const { return low >= INT32_MIN && high <= INT32_MAX; }
};

/// Limits that hold for a value where a condition does.
struct Relation {
  ir::Id subject;
  Limits limits;
};

/// What the tracer knows about a `Number`.
struct NumberInfo {
  ir::Number value;
  bool weak = false;
  std::optional<Scalar> literal = {};
  Limits limits = {};
  /// The launch words that the number depends on, if it is made only of words and literals.
  std::optional<std::vector<int>> words = {};
  std::vector<Relation> if_true = {};
  std::vector<Relation> if_false = {};
  /// For a narrower integer: an int64 that it equals, of which more is known.
  std::optional<Number> wide = {};
  /// The block that it was made in.
  int block = 0;
};

/// The elements of an argument, of a local or private array, or of a temporary.
struct Memory {
  /// The same in each trace.
  std::uint64_t key;
  int buffer = -1;
  /// In place of a buffer, a small temporary has a variable for each real number. That lasts until
  /// a trace indexes it by something other than a constant.
  std::vector<Variable> cells = {};
  /// For a temporary: what `Facts::indexed` knows it by.
  std::uint64_t site = 0;
  /// For an argument: its position.
  int argument = -1;
  /// Whether the kernel's own statements store into it, or into a copy that stands for it.
  bool written = false;
  /// The memories that it stands for, in a loop that carries them.
  std::set<int> copy_of = {};
};

/// Where the elements of a view lie.
struct Place {
  /// An index into `State::memories`.
  int memory;
  /// In elements, and of the type in which addresses are computed.
  Value offset;
  std::vector<Value> strides;
  /// If the view has several places: whether it is this one.
  Value chosen = {};
};

/// What becomes of one axis of an array in a view of it: the position there is `start`, plus `step`
/// times that on the view's `axis`.
struct Cut {
  std::optional<Number> start = {};
  int axis = -1;
  std::optional<Number> step = {};
};

/// What the tracer knows about a `View`.
struct ViewInfo {
  DType dtype;
  /// One, unless the array is chosen as the kernel runs. An array expression that is computed
  /// where it is used has none.
  std::vector<Place> places;
  std::vector<Number> extents;
  /// False after a bad index.
  Value valid = {};
  /// The whole array, and the view that this one was cut from, as indices into `State::views`.
  int root = -1;
  int parent = -1;
  std::vector<Cut> cuts = {};
  /// The root's axis behind each axis of the view, or -1 for an axis that has been sliced.
  Dims root_axes = {};
  /// For an array expression: what `Facts::stored` knows it by.
  std::uint64_t site = 0;
  std::string name = "an array";
  int block = 0;
};

/// What has been assigned to a variable that holds views.
struct HeldViews {
  struct Extent {
    std::int64_t low, high;
    /// The launch words that would bound it.
    std::set<int> words;

    bool operator==(const Extent&) const = default;
  };
  std::vector<Extent> extents = {};
  /// By a memory's key: the offset and then the strides, where they are always one constant.
  std::map<std::uint64_t, std::vector<std::optional<std::int64_t>>> places = {};
  bool may_be_invalid = false;
  /// Whether a turn of its loop leaves it with a temporary that the next turn overwrites.
  bool needs_copy = false;

  void join(const HeldViews& other);
  bool operator==(const HeldViews&) const = default;
};

struct ViewVariable {
  /// The one view that it has held, if there is one.
  std::optional<View> only = {};
  DType dtype{};
  HeldViews held = {};
  /// From the top of its loop on: that loop's `first_memory`.
  std::optional<int> first_of_turn = {};
  /// Where those are copied to at the end of a turn.
  std::optional<View> copy = {};
};

/// What one trace finds out, and the next builds on. Each fact changes in only one direction, so
/// traces settle. The exceptions are facts that `trace` forgets, because they turn out to be
/// overstated or to belong to another construct.
struct Facts {
  struct OfVariable {
    /// The dtypes that the variable is read in. It has a slot for each.
    std::set<DType> dtypes = {};
    bool varying = false;
    bool reassigned = false;
    /// Whether it is used after the block of its first assignment has ended.
    bool escapes = false;
    Limits limits = {0, 0};
  };
  /// Facts about an if, a loop, a call or the kernel. These constructs are numbered in the order in
  /// which they begin.
  struct OfConstruct {
    /// Whether `break` or `return` leaves it, and whether only some items do.
    bool is_left = false;
    bool leaving_varies = false;
    bool is_continued = false;
    bool continuing_varies = false;
    /// Whether it contains a return from the enclosing helper or kernel.
    bool has_return = false;
    /// For a loop: whether items make different numbers of turns.
    bool diverges = false;
    /// For an if or a loop: whether all items go through it, under a mask, for the sake of a
    /// barrier or a collective.
    bool predicated = false;
    /// The same, for the guards in it.
    bool guards_predicated = false;
  };

  std::unordered_map<std::uint64_t, OfVariable> variables;
  std::map<int, OfConstruct> constructs;
  /// By a loop's number and a variable's key: the variable's type at the top of the loop, if
  /// earlier turns change that type.
  std::map<std::pair<int, std::uint64_t>, HeldType> carried;
  /// By a variable's key: the views that turns of its loop leave in it, if they change it.
  std::map<std::uint64_t, HeldViews> carried_views;
  /// The sites of the long array expressions that must be stored, and of the small temporaries that
  /// need a buffer.
  std::set<std::uint64_t> stored;
  std::set<std::uint64_t> indexed;
  /// How often these three have changed.
  int array_premises = 0;
  /// The loops that may wait for other items, on a device where that must not go on for ever.
  std::set<int> watched;
  /// Launch words whose values are compiled in.
  std::set<int> frozen;
  /// Whether the kernel has barriers, local arrays or collectives.
  bool cooperative = false;
  /// Whether some items stop while others go on to barriers.
  bool loses_items = false;
  /// Whether some items may skip a barrier, on a device that checks what they do next.
  bool skips_barriers = false;
  bool raises_in_helpers = false;
  bool changed = false;

  void learn(bool& fact) { changed |= !std::exchange(fact, true); }
};

/// One level of the control flow being traced.
struct Scope {
  enum class Kind : std::uint8_t {
    Body,  // of the kernel or a helper
    Loop,
    If,
    Guard,  // the rest of a block, after something in it that may have left
  };
  Kind kind;
  int construct;
  int block;
  /// Whether it has a block in the IR.
  bool opened = false;
  bool diverges = false;
  /// If it is predicated: its condition, combined with the masks of the enclosing scopes.
  Value mask = {};
  /// For a predicated loop: a variable that says whether this item is still in it.
  Value active = {};
  std::vector<Relation> relations = {};

  /// Flag variables: whether the scope has been left, and whether this turn of a loop has been
  /// left.
  Value left = {};
  Value continued = {};
  /// The `left` and `continued` flags, of this scope or outer ones, that may have been set inside
  /// it.
  std::vector<Value> exits = {};
  /// Whether its own block ends in a jump.
  bool jumped = false;

  // For an if: its condition, whether this is the else, and whether the first branch jumped.
  Number condition = {};
  bool is_else = false;
  bool then_jumped = false;
  /// For a loop: whether it runs over a range, and so is sure to end.
  bool is_range = false;
  bool holds_barrier = false;
  /// For a loop: the memories from this one on are made anew in each turn.
  int first_memory = 0;

  /// The variables' types at the start of the scope; for a loop, at the top of any turn.
  Types at_start = {};
  /// Their types along the paths traced so far that reach the scope's end, and along the paths that
  /// go back to a loop's top.
  Types at_end = {};
  Types at_repeat = {};

  /// Whether only some items run its code, even counting those that are masked off.
  bool splits() const { return diverges && opened && !active.present(); }
};

/// An if with no else, which nothing has followed yet.
struct EndedIf {
  Number condition;
  Types at_start, after_body;
};

struct VariableInfo {
  std::uint64_t key;
  /// Where the variable lives, in each dtype. An assignment fills every slot that its value
  /// promotes to.
  std::map<DType, ir::Number> slots = {};
  /// The type of the last assignment.
  std::optional<HeldType> last = {};
  int assignments = 0;
  /// Its value, while `current_block` is open and no loop has begun that may change it.
  std::optional<Number> current = {};
  int current_block = 0;
  /// The block of its first assignment.
  int home = 0;
};

/// The inputs of a trace, which are the same for every run of the body.
struct Setting {
  const std::string& name;
  const KernelOptions& options;
  const Signature& signature;
  std::span<const std::uint64_t> words;
  device::Target target;
  const DeviceInfo& device;
  /// A function of numbers, rather than a kernel.
  bool is_function = false;
};

struct State {
  State(const Setting& setting, Facts& facts);

  const Setting& setting;
  Facts& facts;
  ir::Builder builder;
  Tracer tracer{*this};
  Location location;

  std::vector<NumberInfo> numbers;
  std::vector<ViewInfo> views;
  std::vector<Memory> memories;
  std::map<int, ViewVariable> view_variables;
  std::vector<VariableInfo> variables;
  std::unordered_map<std::uint64_t, int> variable_ids;
  std::vector<std::variant<Number, View>> arguments;
  std::vector<Scope> scopes;
  /// The variables' types at the place being traced.
  Types types = {.reached = true};
  std::optional<EndedIf> ended_if;
  /// Grows wherever the elements of an array may change.
  int epoch = 0;
  /// The sites of the array expressions that were computed in a later epoch than their own, with
  /// the memories that they read.
  std::map<std::uint64_t, std::set<int>> late_reads;
  /// How often `new_key` has been called at each site.
  std::unordered_map<std::uint64_t, int> visits;
  /// The product of the turns of the loops that `repeat` is unrolling.
  std::int64_t unrolled = 1;
  /// By an arrival and a memory: the memories that hold its elements from then on.
  std::map<std::pair<int, int>, std::set<int>> arrived;
  /// Memories that should be one, and the place that parted them.
  std::map<int, Location> parted;
  std::vector<bool> open_blocks = {true};
  int construct_count = 0;
  /// The depth of the IR block that variables are declared in.
  int top_depth = 0;

  /// For each `Position`, one for each axis.
  std::array<std::vector<Number>, 6> positions;
  Value item;
  /// If the kernel loses items: a variable that is false once this item has stopped.
  Value alive;
  /// In the checked mode: a variable that says whether any item of the group was alive at the last
  /// barrier.
  Value attended;
  /// With `Facts::skips_barriers`: a variable that says whether this item has skipped one.
  Value skipped;
  int reports = -1;
  int fault_slot = -1;
  /// The first word: see `Signature`.
  Value launch_word;
  ir::Exchange exchange;

  std::vector<Condition> conditions;
  std::vector<Sender> senders;
  std::optional<DType> result;
  bool has_grid_barrier = false;
  /// The results of the user's atomics, and the user's fences: what an item can wait with.
  std::set<ir::Id> signals;
  /// Whether any atomic has the system's scope, so that the host may be what an item waits for.
  bool signals_host = false;
  /// The number of each `while` loop, by its instruction.
  std::map<ir::Id, int> open_ended_loops;

  [[noreturn]] void fail(const std::string& message) const { tracer.fail(message); }
  void require_kernel(std::string_view what) const;
  /// Ends this trace, because of a fact that it has just learned.
  [[noreturn]] void retrace();
  /// Names the current location, and one visit to it, in the same way in each trace.
  std::uint64_t site() const;
  std::uint64_t new_key();
  /// Compiles in the values of these launch words. If any is new, it does not return.
  void freeze(const std::set<int>& words);

  // numbers.cpp
  Number add(NumberInfo info);
  Number add(const ir::Number& value, bool weak = false) { return add(NumberInfo{value, weak}); }
  Number integer(Value value, Limits limits);
  /// Throws if the block that made the number has ended.
  const NumberInfo& operator[](Number x) const;
  /// The limits of `x` as an int64, narrowed by the conditions that hold here.
  Limits limits(Number x) const;
  ir::Number converted(Number x, DType dtype);
  Value truth(Number x) { return converted(x, DType::Bool).re; }
  Number apply(Op op, Number a, Number b) { return tracer.apply(op, std::array{a, b}); }

  // limits.cpp
  /// Arithmetic and comparison of int64s, where their limits allow better than the general code.
  std::optional<ir::Number> apply_within_limits(Op op, std::span<const Number> operands,
                                                const Limits& result);
  Limits limits_after(Op op, std::span<const Number> operands) const;
  void relate(NumberInfo& condition, Op op, std::span<const Number> operands) const;
  /// Whether `x < extent` is certain. It may add a launch condition to make it so.
  bool is_below(const Limits& x, const Limits& extent);
  void rely_on(const Condition& condition);

  // control.cpp
  /// False for items that must have no effect here; absent if there are none.
  Value mask();
  bool diverges(std::size_t from = 0) const;
  void open_kernel(Value in_range);
  void close_kernel();
  /// Brings all the items of the group here, under a mask if need be.
  void converge(std::string_view what);
  /// Leaves the scope at `target`, which is a helper's body or the kernel's.
  void leave(std::size_t target);
  /// Where `bad` holds, makes this the last turn of the enclosing `while` loops. They may be
  /// waiting for a value that a skipped access never gives.
  void abandon_loops(Value bad);

  // variables.cpp
  /// Gives the variables, at the top of a loop, the types that earlier turns are known to leave.
  void begin_types(Scope& loop);
  /// At the end of a loop, learns the types that a turn leaves, and goes on with the types at the
  /// loop's exits.
  void end_types(Scope& loop);

  // waiting.cpp
  /// At the top of a `while` loop: ends it, with a fault, if it waits for what will never come.
  void watch_loop(Value turns);
  /// Learns which loops of the traced kernel the next trace must watch.
  void find_loops_to_watch(const ir::Kernel& traced);

  // messages.cpp
  std::string place() const;
  /// Sends a fault, with these integers, from the items in which `bad` holds.
  void report(Value bad, Sender sender, std::span<const Number> integers = {});
  /// Whether any item has sent a fault.
  Value has_faulted();

  // arrays.cpp
  View add(ViewInfo info);
  const ViewInfo& operator[](View view) const;
  /// The same, for a view that must lie in memory.
  const ViewInfo& placed(View view);
  /// A view of a view, with no checks. It has a cut for each axis of `parent`.
  View cut(View parent, std::vector<Cut> cuts, std::vector<Number> extents, Value valid = {});
  View element(View view, std::span<const Number> positions, Value valid = {});
  /// The launch words that bound an extent of a view.
  std::set<int> words_behind(View view, int axis) const;
  /// `Tracer::store`, for one that the kernel's own statements do not make.
  void initialise(View element, Number value);

  // scratch.cpp
  /// Memory of the item's own for the result of an array operation.
  int new_temporary(DType dtype, std::int64_t size, std::uint64_t key, std::uint64_t site);
  /// Whether the item has room for another private array.
  bool has_private_room(double bytes);
  /// Learns that the late reads of what the kernel changes come too late.
  void check_late_reads();
  /// The whole of a memory, in C order.
  View packed(int memory, DType dtype, const Shape& shape);
  /// A loop over `range(count)`, which is unrolled if it is short.
  void repeat(Number count, const std::function<void(Number)>& turn);

  // view_variables.cpp
  /// Throws if the kernel could notice that an array was copied from one turn to the next.
  void check_parted_arrays();
};

/// Loops and extents up to this length are unrolled and compiled in.
inline constexpr std::int64_t kShortExtent = 16;
/// The most elements of a small temporary.
inline constexpr std::int64_t kSmallArray = 64;

std::uint64_t combined(std::uint64_t key, std::uint64_t part);
/// `a - b`, if that is a constant by the form of the two integers. They are taken not to wrap.
std::optional<std::int64_t> constant_difference(Value a, Value b);
std::optional<std::int64_t> constant_of(Value x);

/// The Int32 that an Int64 equals. If it does not fit, the result must not matter.
Value narrowed(Value wide);
/// Integer arithmetic whose result is known to fit wherever it matters.
Value exactly(ir::Code code, Value a, Value b);

/// Throws if the view has axes.
const ViewInfo& element_of(State& state, View view);
/// The index of an element's real or imaginary part in its buffer.
Value address(const Place& place, DType dtype, int part);
/// The variable for that part of an element, or null if the element lies in a buffer.
std::optional<Variable> cell_of(State& state, const Place& place, DType dtype, int part);
/// A value as an assignment to an array casts it.
ir::Number stored(State& state, Number value, DType dtype);

}  // namespace striate::trace
