#pragma once

#include <array>
#include <concepts>
#include <utility>

#include "striate/index.h"
#include "striate/tracer.h"

/// The numbers and arrays inside a kernel that is written in C++. Using them does not compute, but
/// records what the device will do. They belong to the run of the kernel's body that made them, and
/// throw KernelError anywhere else. None converts to `bool`, since its value is not known until the
/// kernel runs: use `if_`, `while_` or `where`.
namespace striate {

/// A place in the user's source. It stands in for `std::source_location`, which Clang lacks before
/// version 15.
struct Site {
  static Site current(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }

  const char* file = "";
  int line = 0;
};

class Var;
class View;
struct Term;

namespace detail {

/// The tracer of the kernel that this thread is tracing.
trace::Tracer& tracer();
/// As `tracer`, but first tells the tracer the current place in the user's code. An empty site
/// changes nothing.
trace::Tracer& tracer_at(const Site& site);

/// Remembers the trace in which a value was made, so that `check` can refuse its use in another.
class Stamp {
 public:
  Stamp();
  void check() const;

 private:
  std::uint64_t trace_;
};

}  // namespace detail

/// A number that never changes. Its dtype follows NumPy's rules, and literals are weak.
class Val {
 public:
  explicit Val(trace::Number number) : number_(number) {}
  Val(const Scalar& literal);
  template <Element T>
  Val(T literal) : Val(Scalar(literal)) {}
  Val(const Var& variable);
  Val(const View& element);
  Val(const Val&) = default;

  /// A `Val` cannot be assigned. Use a `Var`.
  Val& operator=(const Val&) = delete;

  DType dtype() const;
  trace::Number number() const;

 private:
  detail::Stamp stamp_;
  trace::Number number_;
};

template <class T>
concept TracedValue = std::same_as<T, Val> || std::same_as<T, Var> || std::same_as<T, View>;
template <class T>
concept ValueOrLiteral = TracedValue<T> || Element<T> || std::same_as<T, Scalar>;

/// A parameter that takes a traced value or a literal, and notes the caller's line for messages.
struct Term {
  template <ValueOrLiteral T>
  Term(const T& value, const Site& site = Site::current())
      : number((detail::tracer_at(site), Val(value).number())) {}

  trace::Number number;
};

/// A `Term` that takes no literal, so that calls without a traced value go to the array functions.
struct TracedTerm : Term {
  template <TracedValue T>
  TracedTerm(const T& value, const Site& site = Site::current()) : Term(value, site) {}
};

namespace detail {
Val apply(Op op, std::initializer_list<Term> operands);
}

// clang-format off
#define STRIATE_UPDATES(UPDATE)                                                                \
  UPDATE(+=, Add) UPDATE(-=, Subtract) UPDATE(*=, Multiply) UPDATE(/=, Divide)                 \
  UPDATE(%=, Remainder) UPDATE(&=, BitwiseAnd) UPDATE(|=, BitwiseOr) UPDATE(^=, BitwiseXor)    \
  UPDATE(<<=, BitwiseLeftShift) UPDATE(>>=, BitwiseRightShift)
// clang-format on

/// A variable. Its dtype is the promotion of the assignments that reach it. Copying a `Var`
/// declares a new variable.
class Var {
 public:
  template <ValueOrLiteral T>
  Var(const T& initial, const Site& site = Site::current()) : variable_(declare(site)) {
    assign(Term(initial, site));
  }
  Var(const Var& other, const Site& site = Site::current()) : Var(Val(other), site) {}

  // NOLINTBEGIN(misc-unconventional-assign-operator)
  template <ValueOrLiteral T>
  Var& operator=(const T& value) {
    return assign(Term(value, Site()));
  }
  Var& operator=(const Var& other) { return assign(Term(other, Site())); }
  // NOLINTEND(misc-unconventional-assign-operator)
#define STRIATE_UPDATE(symbol, Name) \
  Var& operator symbol(const Term& value) { return update(Op::Name, value); }
  STRIATE_UPDATES(STRIATE_UPDATE)
#undef STRIATE_UPDATE
  Var& operator++() { return *this += Term(1, Site()); }
  Var& operator--() { return *this -= Term(1, Site()); }

 private:
  friend class Val;
  static trace::Variable declare(const Site& site);
  Var& assign(const Term& value);
  Var& update(Op op, const Term& value);

  detail::Stamp stamp_;
  trace::Variable variable_;
};

/// One entry of an index: an integer, `slice(...)` or `all`. Negative ones count from the end.
struct Subscript {
  template <ValueOrLiteral T>
  Subscript(const T& position, const Site& site = Site::current())
      : value(Term(position, site).number) {}
  Subscript(const Index& index, const Site& site = Site::current());
  Subscript(const trace::Slice& slice, const Site& site = Site::current());

  trace::Subscript value;
};

/// Python's `start:stop:step`, with a traced end. Pass `{}` to leave the other open.
trace::Slice slice(const TracedTerm& start, const TracedTerm& stop, std::int64_t step = 1);
trace::Slice slice(const TracedTerm& start, std::optional<std::int64_t> stop,
                   std::int64_t step = 1);
trace::Slice slice(std::optional<std::int64_t> start, const TracedTerm& stop,
                   std::int64_t step = 1);

/// An array, a part of one, or an element.
class View {
 public:
  explicit View(trace::View view) : view_(view) {}
  View(const View&) = default;

  int ndim() const;
  DType dtype() const;
  Val shape(int axis, const Site& site = Site::current()) const;
  Val size() const;
  View permute_dims(const Dims& axes, const Site& site = Site::current()) const;

  /// With fewer subscripts than axes it gives a row. An element is read here, so that
  /// `auto old = x(i)` keeps its value when `x` changes.
  template <class... More>
  View operator()(const Subscript& first, const More&... more) const {
    // A default site would name this header.
    return index(std::array{first.value, Subscript(more, Site()).value...});
  }
  /// The element of an array with no axes.
  View operator()() const { return index({}); }

  // Stores, as in `y(i) += x(i)`. The value is cast to the array's dtype.
  // NOLINTBEGIN(misc-unconventional-assign-operator)
  void operator=(const Term& value) &&;
  void operator=(const View& element) &&;
  // NOLINTEND(misc-unconventional-assign-operator)
#define STRIATE_UPDATE(symbol, Name) \
  void operator symbol(const Term& value)&& { update(Op::Name, value); }
  STRIATE_UPDATES(STRIATE_UPDATE)
#undef STRIATE_UPDATE

  View index(std::span<const trace::Subscript> subscripts) const;
  trace::View handle() const;

 private:
  friend class Val;
  void update(Op op, const Term& value);

  detail::Stamp stamp_;
  trace::View view_;
  std::optional<trace::Number> loaded_;
};
#undef STRIATE_UPDATES

// One function for each row of ops.def: add, sin, where and so on.
#define STRIATE_FUNCTION_1(Name, name) \
  inline Val name(const TracedTerm& x) { return detail::apply(Op::Name, {x}); }
#define STRIATE_FUNCTION_2(Name, name)                      \
  inline Val name(const TracedTerm& x1, const Term& x2) {   \
    return detail::apply(Op::Name, {x1, x2});               \
  }                                                         \
  inline Val name(const Scalar& x1, const TracedTerm& x2) { \
    return detail::apply(Op::Name, {Term(x1, Site()), x2}); \
  }
#define STRIATE_FUNCTION_3(Name, name)                                           \
  inline Val name(const TracedTerm& condition, const Term& x1, const Term& x2) { \
    return detail::apply(Op::Name, {condition, x1, x2});                         \
  }
#define STRIATE_OP(Name, name, arity, ...) STRIATE_FUNCTION_##arity(Name, name)
#define STRIATE_MATH STRIATE_OP
#define STRIATE_PART(...)
#include "striate/ops.def"

// As for arrays, `/` is true division and `%` takes the divisor's sign; see also `floor_divide`.
STRIATE_FUNCTION_2(Add, operator+)
STRIATE_FUNCTION_2(Subtract, operator-)
STRIATE_FUNCTION_2(Multiply, operator*)
STRIATE_FUNCTION_2(Divide, operator/)
STRIATE_FUNCTION_2(Remainder, operator%)
STRIATE_FUNCTION_2(BitwiseAnd, operator&)
STRIATE_FUNCTION_2(BitwiseOr, operator|)
STRIATE_FUNCTION_2(BitwiseXor, operator^)
STRIATE_FUNCTION_2(BitwiseLeftShift, operator<<)
STRIATE_FUNCTION_2(BitwiseRightShift, operator>>)
STRIATE_FUNCTION_2(Equal, operator==)
STRIATE_FUNCTION_2(NotEqual, operator!=)
STRIATE_FUNCTION_2(Less, operator<)
STRIATE_FUNCTION_2(LessEqual, operator<=)
STRIATE_FUNCTION_2(Greater, operator>)
STRIATE_FUNCTION_2(GreaterEqual, operator>=)
STRIATE_FUNCTION_1(Negative, operator-)
STRIATE_FUNCTION_1(Positive, operator+)
STRIATE_FUNCTION_1(BitwiseInvert, operator~)
STRIATE_FUNCTION_1(LogicalNot, operator!)
// These two evaluate both sides. To skip the second, make it a lambda.
STRIATE_FUNCTION_2(LogicalAnd, operator&&)
STRIATE_FUNCTION_2(LogicalOr, operator||)
#undef STRIATE_FUNCTION_1
#undef STRIATE_FUNCTION_2
#undef STRIATE_FUNCTION_3

Val cast(const Term& x, DType dtype);
/// Reinterprets the bits of `x`. Both dtypes must be real and of one size.
Val bitcast(const Term& x, DType dtype);
Val real(const TracedTerm& x);
Val imag(const TracedTerm& x);
Val make_complex(const Term& real, const Term& imaginary);
/// `a * b + c`, rounded once. At least one of the factors must be traced.
Val fma(const TracedTerm& a, const Term& b, const Term& c);
Val fma(const Scalar& a, const TracedTerm& b, const Term& c);
/// The fractional and the whole part, both with the sign of x.
std::pair<Val, Val> modf(const TracedTerm& x);
/// A mantissa from 0.5 up to 1 in size, and the int32 exponent of two that scales it to x.
std::pair<Val, Val> frexp(const TracedTerm& x);
Val popcount(const TracedTerm& x);
/// The number of leading zero bits.
Val clz(const TracedTerm& x);

/// The value of an integer that comes from literals, arguments and extents. The kernel is compiled
/// for each value that it has.
std::int64_t require_constant(const Term& x);

}  // namespace striate
