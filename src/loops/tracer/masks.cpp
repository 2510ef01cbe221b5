// Copies the elements that a mask picks.

#include "loops/tracer/tensor.h"

namespace striate::loops {
namespace {

/// On a GPU, the library applies a mask of this many elements or more.
constexpr std::int64_t kLeastLibraryMask = 1 << 12;
/// A CPU first counts a run of the mask in lanes, since most masks have runs that pick all or none.
/// The count fits a byte.
constexpr std::int64_t kRun = 240;
/// A mask that costs more is not computed twice.
constexpr int kMostCountedCost = 6;

/// The offset of an array of this shape that has the elements of `x` in C order, with no gaps.
Expr packed_offset(Trace& trace, const Exprs& shape, const Tensor& x) {
  const std::vector<int> order = c_order(static_cast<int>(shape.size()));
  if (x.array && x.shape == shape && strides_of(x) == packed_strides(x.dtype, shape, order))
    return offset_of(x);
  return offset_of(stored(trace, formula(x.dtype, shape, order, 1,
                                         [&](const Exprs& at) { return evaluate(trace, x, at); })));
}

class Compressor {
 public:
  Compressor(Trace& trace, const Tensor& x)
      : trace_(trace),
        pool_(trace.pool()),
        x_(x),
        size_(size_of(pool_, x.shape)),
        result_(allocate(trace, x.dtype, {size_}, {0})),
        count_(trace.writer().declare(pool_.integer(0))) {}

  Tensor run() && {
    const bool by_runs = trace_.means.has_library && !trace_.means.on_device && x_.ndim() == 1 &&
                         size_->range.high > 2 * kRun && x_.mask->cost <= kMostCountedCost;
    Body loops = trace_.capture([&] {
      if (by_runs) return copy_by_runs();
      nest(trace_, x_.shape, c_order(x_.ndim()), Order::Fixed, [&](const Exprs& at) { take(at); });
    });
    const Expr is_large = at_most(pool_.integer(kLeastLibraryMask), size_);
    add_by_size(
        trace_, both(is_large, pool_.truth(trace_.means.on_device)), [&] { copy_in_library(); },
        std::move(loops));
    result_.shape = {count()};
    return std::move(result_);
  }

 private:
  Expr count() const { return trace_.writer().read(count_, {0, size_->range.high}); }

  /// It is stored anyway, and the place moves on only if it is picked, which saves a branch.
  void take(const Exprs& at) {
    const Expr place = count();
    const Expr picked = evaluate(trace_, *x_.mask, at);
    const Expr value = evaluate(trace_, x_, at);
    trace_.writer().store(element(result_.array, {place}), value);
    trace_.writer().assign(count_, place + cast(picked, DType::Int64));
  }

  void copy_by_runs() {
    const Expr length = pool_.integer(kRun);
    const Expr runs = floor_divide(size_, length);
    const auto each = [&](Expr turns, Order order, const std::function<void(Expr)>& inside) {
      nest(trace_, {turns}, {0}, order, [&](const Exprs& at) { inside(at[0]); });
    };
    each(runs + 1, Order::Fixed, [&](Expr run) {
      const Expr first = run * kRun;
      // The last run is short, and is not counted.
      const int picked = trace_.writer().declare(pool_.integer(1, DType::UInt8));
      trace_.begin_if(less(run, runs));
      trace_.writer().assign(picked, pool_.integer(0, DType::UInt8));
      each(length, Order::Any, [&](Expr i) {
        const Expr one = cast(evaluate(trace_, *x_.mask, {first + i}), DType::UInt8);
        trace_.writer().assign(picked, apply(Op::Add, {trace_.writer().read(picked), one}));
      });
      trace_.end();

      const Expr total = trace_.writer().read(picked);
      trace_.begin_if(equal(total, like(total, kRun)));
      const Expr place = count();
      each(length, Order::Any, [&](Expr i) {
        const Expr value = evaluate(trace_, x_, {first + i});
        trace_.writer().store(element(result_.array, {place + i}), value);
      });
      trace_.writer().assign(count_, place + kRun);
      trace_.begin_else();
      const Expr turns =
          select(equal(total, like(total, 0)), like(first, 0), min(size_ - first, length));
      each(turns, Order::Fixed, [&](Expr i) { take({first + i}); });
      trace_.end();
    });
  }

  void copy_in_library() {
    const Expr values = packed_offset(trace_, x_.shape, x_);
    const Expr mask = packed_offset(trace_, x_.shape, *x_.mask);
    Stmt call = make_service(Service::Compress, {pool_.integer(static_cast<int>(x_.dtype)), size_,
                                                 values, mask, offset_of(result_)});
    call.results = {pool_.symbol(DType::Int64, {0, size_->range.high})};
    trace_.writer().emit(call);
    trace_.writer().assign(count_, call.result());
  }

  Trace& trace_;
  Pool& pool_;
  const Tensor& x_;
  const Expr size_;
  Tensor result_;
  const int count_;
};

}  // namespace

Tensor compress(Trace& trace, const Tensor& x) { return Compressor(trace, x).run(); }

}  // namespace striate::loops
