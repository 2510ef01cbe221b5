// Running totals, sorting and searching.

#include "core/error.h"
#include "loops/tracer/tensor.h"

namespace striate::loops {
namespace {

/// Sorting compares each pair. NumPy is quicker with more pairs, unless the axis is very short.
constexpr std::int64_t kMostPairs = 2500;
constexpr std::int64_t kShortAxis = 8;

/// NumPy's order, in which NaNs come last.
Expr comes_before(Expr a, Expr b) {
  if (is_complex(a->dtype)) throw Unsupported("it orders complex numbers");
  if (!is_float(a->dtype)) return less(a, b);
  return either(less(a, b), both(equal(a, a), negation(equal(b, b))));
}

/// Calls `inside` with a position for each of the other axes.
void for_each_line(Trace& trace, const Tensor& x, int axis,
                   const std::function<void(const Exprs&)>& inside) {
  std::vector<int> others = order_of(x);
  std::erase(others, axis);
  nest(trace, x.shape, others, Order::Any, inside);
}

}  // namespace

Tensor scan(Trace& trace, Op op, const Tensor& given, std::int64_t axis) {
  const Tensor x = dense(trace, given);
  const int along = normal_axis(axis, x.ndim());
  const DType dtype = total_type(x.dtype);
  Tensor result = allocate(trace, dtype, x.shape, order_of(x));
  for_each_line(trace, x, along, [&](const Exprs& line) {
    const int total = trace.writer().declare(trace.pool().constant(0, dtype));
    const auto add_term = [&](const Exprs& at) {
      const Expr term = cast(evaluate(trace, x, at), dtype);
      const Expr joined = apply(op, {trace.writer().read(total), term});
      const Expr next = select(equal(at[along], like(at[along], 0)), term, joined);
      trace.writer().assign(total, next);
      trace.writer().store(element_of(result, at), next);
    };
    nest(trace, x.shape, {along}, Order::Fixed, add_term, line);
  });
  return result;
}

Tensor sorted(Trace& trace, const Tensor& given, std::int64_t axis, Sorting sorting) {
  const Tensor x = stored(trace, given);
  const int along = normal_axis(axis, x.ndim());
  Pool& pool = trace.pool();
  const Expr length = x.shape[along];
  if (trace.means.has_python) {
    const Expr most = floor_divide(pool.integer(kMostPairs), max(length, pool.integer(1)));
    const Expr is_quick =
        either(at_most(length, pool.integer(kShortAxis)), at_most(size_of(pool, x.shape), most));
    if (is(is_quick, 0)) throw Unsupported("it sorts a long array");
    trace.require(is_quick);
  }
  const bool gives_values = sorting == Sorting::Values;
  Tensor result = allocate(trace, gives_values ? x.dtype : DType::Int64, x.shape,
                           gives_values ? order_of(x) : c_order(x.ndim()));
  const auto place = [&](const Exprs& at) {
    const Expr own = evaluate(trace, x, at);
    const auto count = [&](const std::function<Expr(Expr other, Expr position)>& test) {
      const Tensor tests = formula(DType::Bool, {length}, {0}, 1, [&](const Exprs& k) {
        Exprs other = at;
        other[along] = k[0];
        return test(evaluate(trace, x, other), k[0]);
      });
      return std::get<Number>(reduce(trace, Fold::Sum, tests, {}, false)).as(DType::Int64);
    };
    const auto ties = [&](Expr other) {
      return negation(either(comes_before(other, own), comes_before(own, other)));
    };
    if (sorting == Sorting::DistinctPositions && trace.means.has_python)
      trace.require(equal(count([&](Expr other, Expr) { return ties(other); }), pool.integer(1)));
    Exprs to = at;
    to[along] = count([&](Expr other, Expr position) {
      return either(comes_before(other, own), both(ties(other), less(position, at[along])));
    });
    trace.writer().store(element_of(result, to), gives_values ? own : at[along]);
  };
  for_each_line(trace, x, along, [&](const Exprs& line) {
    nest(trace, x.shape, {along}, Order::Fixed, place, line);
  });
  return result;
}

Tensor search(Trace& trace, const Tensor& given, const Tensor& wanted, bool after_equals) {
  const Tensor x = stored(trace, given);
  const Tensor keys = dense(trace, wanted);
  if (x.ndim() != 1) throw Unsupported("it searches what is not a vector");
  Pool& pool = trace.pool();
  const DType dtype = promote(x.dtype, keys.dtype);
  const Interval positions{0, x.shape[0]->range.high};
  const std::vector<int> order = c_order(keys.ndim());
  Tensor result = allocate(trace, DType::Int64, keys.shape, order);
  // Each step halves what is left, so their number is that of the length's bits.
  Expr steps = pool.integer(0);
  for (std::int64_t power = 1; power <= positions.high && power > 0; power *= 2)
    steps = steps + cast(at_most(pool.integer(power), x.shape[0]), DType::Int64);
  nest(trace, keys.shape, order, Order::Any, [&](const Exprs& at) {
    const Expr key = cast(evaluate(trace, keys, at), dtype);
    const int low = trace.writer().declare(pool.integer(0));
    const int high = trace.writer().declare(x.shape[0]);
    nest(trace, {steps}, {0}, Order::Fixed, [&](const Exprs&) {
      const Expr first = trace.writer().read(low, positions);
      const Expr end = trace.writer().read(high, positions);
      const Expr middle = floor_divide(first + end, pool.integer(2));
      const Expr item = cast(evaluate(trace, x, {min(middle, x.shape[0] - 1)}), dtype);
      const Expr is_early =
          after_equals ? negation(comes_before(key, item)) : comes_before(item, key);
      const Expr rises = both(less(first, end), is_early);
      trace.writer().assign(low, select(rises, middle + 1, first));
      trace.writer().assign(high, select(rises, end, middle));
    });
    const Expr found = trace.writer().read(low, positions);
    trace.writer().store(element_of(result, at), found);
  });
  return result;
}

}  // namespace striate::loops
