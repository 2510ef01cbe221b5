// The C++ front end: numbers, variables and views.

#include "striate/kernel_values.h"

namespace striate {
namespace {

using detail::tracer;
using detail::tracer_at;

std::optional<trace::Number> bound(std::optional<std::int64_t> position) {
  if (!position) return std::nullopt;
  return tracer().constant(*position);
}

trace::Subscript subscript_of(const Index& index) {
  if (index.kind == Index::Kind::Integer) return *bound(index.start);
  if (index.kind != Index::Kind::Slice) {
    tracer().fail("a kernel indexes with integers and slices, not with newaxis or ellipsis");
  }
  return trace::Slice{bound(index.start), bound(index.stop), index.step};
}

}  // namespace

Val::Val(const Scalar& literal) : number_(tracer().constant(literal)) {}

Val::Val(const Var& variable) {
  variable.stamp_.check();
  number_ = tracer().read(variable.variable_);
}

Val::Val(const View& element) {
  const trace::View view = element.handle();
  number_ = element.loaded_ ? *element.loaded_ : tracer().load(view);
}

DType Val::dtype() const { return tracer().dtype(number()); }

trace::Number Val::number() const {
  stamp_.check();
  return number_;
}

Val detail::apply(Op op, std::initializer_list<Term> operands) {
  std::vector<trace::Number> numbers;
  for (const Term& operand : operands) numbers.push_back(operand.number);
  return Val(tracer().apply(op, numbers));
}

Var& Var::assign(const Term& value) {
  stamp_.check();
  tracer().assign(variable_, value.number);
  return *this;
}

Var& Var::update(Op op, const Term& value) {
  return *this = detail::apply(op, {Term(*this, Site()), value});
}

Subscript::Subscript(const Index& index, const Site& site) {
  tracer_at(site);
  value = subscript_of(index);
}

Subscript::Subscript(const trace::Slice& slice, const Site& site) : value(slice) {
  tracer_at(site);
}

trace::Slice slice(const TracedTerm& start, const TracedTerm& stop, std::int64_t step) {
  return {start.number, stop.number, step};
}

trace::Slice slice(const TracedTerm& start, std::optional<std::int64_t> stop, std::int64_t step) {
  return {start.number, bound(stop), step};
}

trace::Slice slice(std::optional<std::int64_t> start, const TracedTerm& stop, std::int64_t step) {
  return {bound(start), stop.number, step};
}

trace::View View::handle() const {
  stamp_.check();
  return view_;
}

int View::ndim() const { return tracer().ndim(handle()); }
DType View::dtype() const { return tracer().dtype(handle()); }
Val View::shape(int axis, const Site& site) const {
  return Val(tracer_at(site).extent(handle(), axis));
}

Val View::size() const {
  trace::Number product = tracer().constant(1);
  for (int axis = 0; axis < ndim(); ++axis) {
    const trace::Number extent = tracer().extent(view_, axis);
    product = axis == 0 ? extent : tracer().apply(Op::Multiply, std::array{product, extent});
  }
  return Val(product);
}

View View::permute_dims(const Dims& axes, const Site& site) const {
  return View(tracer_at(site).permute(handle(), axes));
}

View View::index(std::span<const trace::Subscript> subscripts) const {
  View part(tracer().index(handle(), subscripts));
  // If the element is only written, this load is dead, and is removed.
  if (part.ndim() == 0) part.loaded_ = tracer().load(part.view_);
  return part;
}

// NOLINTBEGIN(misc-unconventional-assign-operator)
void View::operator=(const Term& value) && { tracer().store(handle(), value.number); }
void View::operator=(const View& element) && { tracer().store(handle(), Val(element).number()); }
// NOLINTEND(misc-unconventional-assign-operator)

void View::update(Op op, const Term& value) {
  tracer().store(handle(), detail::apply(op, {Term(*this, Site()), value}).number());
}

Val cast(const Term& x, DType dtype) { return Val(tracer().cast(x.number, dtype)); }
Val bitcast(const Term& x, DType dtype) { return Val(tracer().bitcast(x.number, dtype)); }
Val real(const TracedTerm& x) { return Val(tracer().part(x.number, false)); }
Val imag(const TracedTerm& x) { return Val(tracer().part(x.number, true)); }

Val make_complex(const Term& real, const Term& imaginary) {
  return Val(tracer().complex(real.number, imaginary.number));
}

Val fma(const TracedTerm& a, const Term& b, const Term& c) {
  return Val(tracer().fma(a.number, b.number, c.number));
}

Val fma(const Scalar& a, const TracedTerm& b, const Term& c) { return fma(b, Term(a, Site()), c); }

std::pair<Val, Val> modf(const TracedTerm& x) {
  return {detail::apply(Op::ModfFraction, {x}), detail::apply(Op::ModfWhole, {x})};
}

std::pair<Val, Val> frexp(const TracedTerm& x) {
  const Val exponent = detail::apply(Op::FrexpExponent, {x});
  return {detail::apply(Op::FrexpMantissa, {x}), cast(Term(exponent, Site()), DType::Int32)};
}

Val popcount(const TracedTerm& x) { return Val(tracer().popcount(x.number)); }
Val clz(const TracedTerm& x) { return Val(tracer().clz(x.number)); }
std::int64_t require_constant(const Term& x) { return tracer().require_constant(x.number); }

}  // namespace striate
