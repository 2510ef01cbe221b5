// Reductions and matrix products, as loops.

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "loops/ir/services.h"
#include "loops/passes/reductions.h"
#include "loops/tracer/tensor.h"

namespace striate::loops {
namespace {

/// From this many terms on, the library multiplies two matrices, or a matrix and a vector.
constexpr double kLeastLibraryTerms = 1 << 15;
constexpr double kLeastLibraryVectorTerms = 1 << 18;

/// Folds the elements along some axes.
class Reducer {
 public:
  Reducer(Trace& trace, Fold fold, const Tensor& x, std::vector<int> axes)
      : trace_(trace), fold_(fold), x_(x), axes_(std::move(axes)) {
    count_ = trace.pool().integer(1);
    for (const int axis : axes_) count_ = count_ * x.shape[axis];
    if (needs_elements() && !x.mask)
      trace.require(less(trace.pool().integer(0), count_), Failure::Empty);
  }

  DType dtype() const {
    switch (fold_) {
      case Fold::Sum:
      case Fold::Prod: return total_type(x_.dtype);
      case Fold::Mean: return inexact_type(x_.dtype);
      case Fold::Any:
      case Fold::All: return DType::Bool;
      case Fold::ArgMin:
      case Fold::ArgMax: return DType::Int64;
      case Fold::Min:
      case Fold::Max: break;
    }
    return x_.dtype;
  }

  /// The result for these positions on the other axes.
  Expr operator()(const Exprs& kept) {
    if (fold_ == Fold::ArgMin || fold_ == Fold::ArgMax) return position_of_extreme(kept);
    Pool& pool = trace_.pool();
    // Single precision would lose too much in a long sum.
    const bool widens = op() == Op::Add && is_inexact(dtype()) &&
                        count_->range.high > trace_.means.longest_narrow_sum;
    const DType type = widens ? promote(dtype(), DType::Float64) : dtype();
    const int total = trace_.writer().declare(identity_of(pool, op(), type));
    const int picked = trace_.writer().declare(pool.integer(0));
    const auto update = [&](int variable, Op op, Expr term) {
      const Writer writer = trace_.writer();
      writer.assign(variable, apply(op, {writer.read(variable), term}));
    };
    // In another order, a part of a product of floats might overflow.
    const bool in_order = fold_ == Fold::Prod && is_inexact(type);
    const auto add_term = [&](const Exprs& at) {
      Expr term = cast(evaluate(trace_, x_, at), type);
      if (x_.mask) {
        const Expr counts = evaluate(trace_, *x_.mask, at);
        term = select(counts, term, identity_of(pool, op(), type));
        update(picked, Op::Add, cast(counts, DType::Int64));
      }
      update(total, op(), term);
    };
    nest(trace_, x_.shape, axes_, in_order ? Order::Fixed : Order::Any, add_term, kept);

    const Expr count = x_.mask ? trace_.writer().read(picked) : count_;
    if (x_.mask && needs_elements()) trace_.require(less(pool.integer(0), count), Failure::Empty);
    const Expr result = trace_.writer().read(total);
    return cast(fold_ == Fold::Mean ? apply(Op::Divide, {result, cast(count, type)}) : result,
                dtype());
  }

 private:
  bool needs_elements() const {
    return op() == Op::Minimum || op() == Op::Maximum || fold_ == Fold::Mean;
  }

  Op op() const {
    switch (fold_) {
      case Fold::Sum:
      case Fold::Mean: return Op::Add;
      case Fold::Prod: return Op::Multiply;
      case Fold::Any: return Op::BitwiseOr;
      case Fold::All: return Op::BitwiseAnd;
      case Fold::Min:
      case Fold::ArgMin: return Op::Minimum;
      case Fold::Max:
      case Fold::ArgMax: break;
    }
    return Op::Maximum;
  }

  /// The first extreme wins, and so does the first NaN.
  Expr position_of_extreme(const Exprs& kept) {
    Pool& pool = trace_.pool();
    std::vector<int> in_c_order = axes_;
    std::ranges::sort(in_c_order);
    // Two passes in lanes are quicker than one in which each element waits for the last.
    const Expr best =
        Reducer(trace_, fold_ == Fold::ArgMin ? Fold::Min : Fold::Max, x_, axes_)(kept);
    const Tensor positions = formula(DType::Int64, x_.shape, order_of(x_), 1, [&](const Exprs& at) {
      Expr position = pool.integer(0);
      for (const int axis : in_c_order) position = position * x_.shape[axis] + at[axis];
      const Expr x = evaluate(trace_, x_, at);
      return select(either(equal(x, best), negation(equal(x, x))), position, count_);
    });
    const Expr first = Reducer(trace_, Fold::Min, positions, axes_)(kept);
    return max(min(first, count_ - 1), pool.integer(0));
  }

  Trace& trace_;
  Fold fold_;
  const Tensor& x_;
  /// Outermost first.
  std::vector<int> axes_;
  Expr count_;
};

/// A vector is a matrix of one row if it stands on the left, and else of one column.
void describe_matrix(Trace& trace, const Tensor& view, bool has_rows, Exprs& words) {
  Exprs shape = view.shape;
  Exprs strides = strides_of(view);
  if (view.ndim() == 1) {
    shape.insert(has_rows ? shape.end() : shape.begin(), trace.pool().integer(1));
    strides.insert(has_rows ? strides.end() : strides.begin(), trace.pool().integer(0));
  }
  words.insert(words.end(), {offset_of(view), shape[0], shape[1], strides[0], strides[1]});
}

void multiply_in_library(Trace& trace, const Tensor& a, const Tensor& b, const Tensor& result) {
  const auto operand = [&](const Tensor& x) {
    return stored(trace, x.dtype == result.dtype ? x : astype(trace, x, result.dtype, false));
  };
  Exprs words{trace.pool().integer(static_cast<int>(result.dtype))};
  describe_matrix(trace, operand(a), false, words);
  describe_matrix(trace, operand(b), true, words);
  describe_matrix(trace, result, a.ndim() == 2, words);
  trace.writer().emit({Is::Service, static_cast<int>(Service::Product), std::move(words)});
}

}  // namespace

Value reduce(Trace& trace, Fold fold, const Tensor& given,
             const std::optional<std::vector<std::int64_t>>& axes, bool keepdims) {
  const bool finds_position = fold == Fold::ArgMin || fold == Fold::ArgMax;
  const Tensor x = finds_position     ? stored(trace, given)
                   : axes || keepdims ? dense(trace, given)
                                      : given;
  if (is_complex(x.dtype) && (finds_position || fold == Fold::Min || fold == Fold::Max))
    throw Unsupported("it takes an extreme of complex numbers");
  std::vector<bool> folded(x.ndim(), !axes);
  for (const std::int64_t axis : axes.value_or(std::vector<std::int64_t>())) {
    if (folded[normal_axis(axis, x.ndim())]) throw Unsupported("it names an axis twice");
    folded[normal_axis(axis, x.ndim())] = true;
  }
  std::vector<int> inner;
  std::vector<int> outer;
  for (const int axis : order_of(x)) (folded[axis] ? inner : outer).push_back(axis);
  Reducer reducer(trace, fold, x, inner);
  if (outer.empty() && (!keepdims || x.ndim() == 0)) return element_number(trace, reducer({}));

  Exprs shape = x.shape;
  for (const int axis : inner) shape[axis] = trace.pool().integer(1);
  const Tensor result =
      allocate(trace, reducer.dtype(), shape, finds_position ? c_order(x.ndim()) : order_of(x));
  nest(trace, shape, outer, Order::Any, [&](const Exprs& at) {
    const Expr value = reducer(at);
    trace.writer().store(element_of(result, at), value);
  });
  if (keepdims) return result;
  Subscripts subscripts(x.ndim(), Slice{});
  for (const int axis : inner) subscripts[axis] = python_int(trace.pool().integer(0));
  Tensor squeezed = view_of(trace, result, subscripts);
  squeezed.identity = result.identity;
  return squeezed;
}

Value matmul(Trace& trace, const Tensor& left, const Tensor& right) {
  Tensor a = dense(trace, left);
  Tensor b = dense(trace, right);
  if (a.ndim() < 1 || a.ndim() > 2 || b.ndim() < 1 || b.ndim() > 2)
    throw Unsupported("only products of vectors and matrices are compiled");
  const Expr depth = known(b.shape[0]) ? b.shape[0] : a.shape.back();
  trace.require(equal(a.shape.back(), b.shape[0]), Failure::Shapes);
  // The elements of one side are used again for each row or column of the other.
  if (b.ndim() == 2 && !is(b.shape[1], 1)) a = stored(trace, a);
  if (a.ndim() == 2 && !is(a.shape[0], 1)) b = stored(trace, b);

  const DType dtype = promote(a.dtype, b.dtype);
  Exprs shape(a.shape.begin(), a.shape.end() - 1);
  shape.insert(shape.end(), b.shape.begin() + 1, b.shape.end());
  const auto sum_at = [&](const Exprs& at) {
    const Tensor terms = formula(dtype, {depth}, {0}, 1, [&](const Exprs& k) {
      const Expr x = evaluate(trace, a, a.ndim() == 2 ? Exprs{at[0], k[0]} : k);
      const Expr y = evaluate(trace, b, b.ndim() == 2 ? Exprs{k[0], at.back()} : k);
      return apply(Op::Multiply, {cast(x, dtype), cast(y, dtype)});
    });
    return cast(Reducer(trace, dtype == DType::Bool ? Fold::Any : Fold::Sum, terms, {0})({}),
                dtype);
  };
  if (shape.empty()) return element_number(trace, sum_at({}));

  const std::vector<int> order = c_order(static_cast<int>(shape.size()));
  const Tensor result = allocate(trace, dtype, shape, order);
  Body loops = trace.capture([&] {
    nest(trace, shape, order, Order::Any, [&](const Exprs& at) {
      const Expr value = sum_at(at);
      trace.writer().store(element_of(result, at), value);
    });
  });
  const Expr terms = size_of(trace.pool(), shape) * depth;
  const bool is_thin = shape.size() == 1 || is(shape[0], 1) || is(shape[1], 1);
  const Expr large =
      at_most(like(terms, is_thin ? kLeastLibraryVectorTerms : kLeastLibraryTerms), terms);
  add_by_size(
      trace, both(large, trace.pool().truth(is_inexact(dtype))),
      [&] { multiply_in_library(trace, a, b, result); }, std::move(loops));
  return result;
}

}  // namespace striate::loops
