#pragma once

#include <map>

#include "core/promotion.h"
#include "loops/tracer/trace.h"

namespace striate::loops {

/// A set of types of number. A weak type is Python's own, and the others are NumPy's scalars.
using Types = std::uint32_t;
inline int code_of(OperandType type) {
  return 2 * static_cast<int>(type.dtype) + (type.weak ? 1 : 0);
}
inline OperandType type_of_code(int code) { return {static_cast<DType>(code / 2), code % 2 == 1}; }
std::vector<OperandType> each_type(Types types);

/// A number whose type may depend on the path that led here. It is never promoted.
struct Number {
  Number() = default;
  Number(Expr value, bool weak);

  Types types = 0;
  /// The code of its type, as an Int64.
  Expr tag;
  /// One for each dtype of its types. Where `holds` says so, a register also has the number when
  /// its type is another, so that arithmetic seldom needs the tag.
  std::map<DType, Expr> registers;
  /// The condition that it is one of striate's values, rather than a scalar of NumPy's.
  Expr is_striates;

  bool holds(OperandType type, DType in) const;
  /// The condition that it has this type.
  Expr has(OperandType type) const;
  /// Its value as `dtype`, given that it has this type.
  Expr as(OperandType type, DType dtype) const;
  /// Its value as `dtype`, whatever its type.
  Expr as(DType dtype) const;
  /// Its one type. Throws Unsupported if it has several.
  OperandType type() const;
};

/// An element of one of the region's arrays.
Number element_number(Trace& trace, Expr x);
inline Number python_int(Expr x) { return {x, true}; }
/// What `x` puts in a register of a number that has more types, or null if it puts nothing there.
Expr register_for(const Number& x, const Number& wider, DType dtype);
Number choose(Expr condition, const Number& a, const Number& b);
/// Whether computing both sides of a choice costs less than a branch would.
bool is_cheap(const Number& x, int since);

/// One choice of a type for each of some numbers.
class Case {
 public:
  Case(std::span<const Number> numbers, std::vector<OperandType> types)
      : numbers_(numbers), types_(std::move(types)) {}

  const std::vector<OperandType>& types() const { return types_; }
  DType dtype(int i) const { return types_[i].dtype; }
  Expr as(int i, DType dtype) const { return numbers_[i].as(types_[i], dtype); }
  Expr own(int i) const { return as(i, dtype(i)); }
  Pool& pool() const { return *numbers_[0].tag->pool; }
  /// Where the condition fails, Python raises or gives a number that has no type here.
  void require(Expr condition) { requirements_.push_back(condition); }
  const Exprs& requirements() const { return requirements_; }

 private:
  std::span<const Number> numbers_;
  std::vector<OperandType> types_;
  Exprs requirements_;
};

/// Computes each case, and joins the results. A case that throws is left to Python.
Number by_cases(Trace& trace, std::span<const Number> numbers,
                const std::function<Number(Case&)>& compute);

/// Whether an integer fits a dtype.
Expr fits(Expr x, DType dtype);
Expr is_finite(Expr x);
Expr call_libm(std::string_view name, Exprs operands);
/// `x ** exponent` for the constants that need no `pow`, and else null.
Expr simple_power(Expr x, Expr exponent);

/// An operand as a ufunc's loop takes it.
Expr ufunc_operand(Case& each, int i, DType dtype);
/// As `resolve`, but it compares a Python integer in 64 bits, and throws Unsupported.
Signature resolve_ufunc(Op op, std::span<const OperandType> types);

/// What NumPy's ufunc gives.
Number call_ufunc(Trace& trace, Op op, std::span<const Number> numbers);
/// What Python's operator gives.
Number operate(Trace& trace, Op op, std::span<const Number> numbers);
/// An operator on Python's own numbers.
Number python_operator(Op op, Case& each);

Expr truth(const Number& x);
/// As `operator.index`.
Expr to_index(Trace& trace, const Number& x);
/// As a store into an array of this dtype converts it, and as the dtype's scalar type does.
Expr to_element(Trace& trace, const Number& x, DType dtype);
/// `int(x)`, `float(x)`, `bool(x)` or `complex(x)`.
Number to_python(Trace& trace, const Number& x, DType dtype);
/// `x.item()`.
Number item(Trace& trace, const Number& x);
Number part_of(Trace& trace, const Number& x, bool imaginary);
/// Python's `max(a, b)`, or its `min`.
Number extreme(Trace& trace, bool greatest, const Number& a, const Number& b);
/// A function of `math`, or the built-in `round` or `complex`.
Number call_math(Trace& trace, std::string_view name, std::span<const Number> numbers);

}  // namespace striate::loops
