#include "striate/reduction.h"

#include <cmath>

#include "core/error.h"
#include "ops/recording/record.h"
#include "ops/reductions/fold_type.h"
#include "ops/statistics/centre.h"
#include "striate/creation.h"
#include "striate/elementwise.h"
#include "striate/views.h"

namespace striate {
namespace {

using fusion::Reduction;

bool has_negative_zero(const Scalar& value) {
  const auto is_negative_zero = [](double part) { return part == 0 && std::signbit(part); };
  return is_negative_zero(value.real()) || is_negative_zero(value.imag());
}

/// One call's axes, and the reductions over them.
class Call {
 public:
  Call(std::string_view name, const Array& x, const ReduceOptions& options)
      : name_(name), options_(options), axes_(ops::reduced_axes(name, x, options.axis)) {
    if (options.where) mask_ = ops::mask_for(name, *options.where, x.shape());
    for (const std::int64_t axis : axes_) count_ *= x.shape()[axis];
    gives_scalar_ = x.ndim() == (options.keepdims ? 0 : axes_.size());
  }

  /// The number of elements that are reduced into each result.
  std::int64_t count() const { return count_; }
  bool gives_scalar() const { return gives_scalar_; }

  /// Replaces the elements that the mask leaves out.
  Array masked(const Array& x, const Operand& filler) const {
    return mask_ ? where(*mask_, x, filler) : x;
  }
  /// Divides by the number of elements that the mask keeps, minus `less`.
  Array average(const Array& total, double less = 0) const {
    if (!mask_) return total / std::max(static_cast<double>(count_) - less, 0.0);
    const DType type = real_type(inexact_type(total.dtype()));
    return total / maximum(astype(reduce(Reduction::Sum, *mask_, DType::Int64), type) - less, 0);
  }

  /// As `reduce`, with the mask and the initial value. Sums and products take float16 in float32.
  Array fold(Reduction reduction, const Array& x, DType type) const {
    const bool totals = reduction == Reduction::Sum || reduction == Reduction::Product;
    if (!mask_ && !options_.initial)
      return totals ? total(reduction, x, type) : reduce(reduction, x, type);
    if (gives_position(reduction) || (!totals && !options_.initial))
      fail<ValueError>("{}: it has no identity, so where needs an initial value", name_);
    const Array first =
        full({}, options_.initial.value_or(reduction == Reduction::Product), {type, x.device()});
    const Array cast = asarray(x, {.dtype = type});
    if (!totals && count_ == 0) return full_like(reduce(Reduction::Sum, cast, type), first);
    const Array counted =
        totals ? masked(cast, reduction == Reduction::Product) : masked(cast, first);
    if (options_.initial && is_inexact(type)) {
      if (reduction == Reduction::Product && count_ > 0) return product_from(first, counted);
      if (reduction == Reduction::Sum && has_negative_zero(*options_.initial))
        return first + keeping_negative_zero(total(reduction, counted, type), cast);
    }
    const Array result =
        totals ? total(reduction, counted, type) : reduce(reduction, counted, type);
    return striate::apply(joining_op(reduction).value(), std::array<Operand, 2>{first, result});
  }

  /// Casts `x` to `type` and reduces it. The reduced axes stay, with length 1.
  Array reduce(Reduction reduction, const Array& x, DType type) const {
    Shape shape = x.shape();
    for (const std::int64_t axis : axes_) shape[axis] = 1;
    const Layout* layout = x.layout().get();
    const DType dtype = gives_position(reduction) ? DType::Int64 : type;
    const Dims order =
        gives_position(reduction) ? iota(x.ndim()) : iteration_order(std::span(&layout, 1));
    Array result = make_array(ops::device_state_of(x), Layout::packed(shape, order), dtype);
    if (count_ <= 1) {
      reduce_trivially(reduction, x, result);
    } else if (result.size() > 0) {
      // Booleans add as "or" and multiply as "and".
      if (type == DType::Bool && reduction == Reduction::Sum) reduction = Reduction::Max;
      if (type == DType::Bool && reduction == Reduction::Product) reduction = Reduction::Min;
      const runtime::Source source{fusion::Input::Kind::View, type, &x};
      current_queue_state(ops::device_state_of(x))
          .record({.kind = fusion::Node::Kind::Reduce,
                   .reduction = reduction,
                   .result = dtype,
                   .axes = static_cast<std::uint32_t>(to_mask(axes_))},
                  std::span(&source, 1), result);
    }
    return result;
  }

  Array finish(const Array& value, DType dtype) const {
    const Array result = asarray(value, {.dtype = dtype});
    return ops::deliver(name_, options_.keepdims ? result : squeeze(result, axes_), options_.out);
  }
  Array finish(const Array& value) const { return finish(value, value.dtype()); }

 private:
  Array total(Reduction reduction, const Array& x, DType type) const {
    if (type != DType::Float16) return reduce(reduction, x, type);
    return reduce(reduction, asarray(x, {.dtype = type}), DType::Float32);
  }

  /// Multiplies the first element by the initial value, since the product of the elements alone may
  /// overflow where no running product does.
  Array product_from(const Array& first, const Array& x) const {
    const DType type = promote(x.dtype(), DType::Float32);
    Array factors = multiply(first, x, {.dtype = type});
    for (const std::int64_t axis : axes_) {
      Shape shape = Shape::filled(x.ndim(), 1);
      shape[axis] = x.shape()[axis];
      factors = where(reshape(ops::positions(ops::device_state_of(x), shape[axis]), shape) == 0,
                      factors, x);
    }
    return reduce(Reduction::Product, factors, type);
  }

  /// Gives a sum the sign that it would have from -0: negative if all its terms are. Kernels start
  /// from +0.
  Array keeping_negative_zero(const Array& total, const Array& x) const {
    if (is_complex(x.dtype())) {
      return ops::from_parts(keeping_negative_zero(real(total), real(x)),
                             keeping_negative_zero(imag(total), imag(x)));
    }
    return where(reduce(Reduction::Product, masked(signbit(x), true), DType::Bool), -abs(total),
                 total);
  }

  void reduce_trivially(Reduction reduction, const Array& x, const Array& result) const {
    const bool adds = reduction == Reduction::Sum || reduction == Reduction::Deviation;
    if (count_ == 0 && !adds && reduction != Reduction::Product) {
      fail<ValueError>("{}: zero-size array of shape {} has no identity over axes {}", name_,
                       to_string(x.shape()), to_string(axes_));
    }
    if (count_ == 0 || gives_position(reduction)) {
      ops::record_copy(reduction == Reduction::Product, result);
    } else if (adds) {
      // A sum starts from +0, and the deviation of an infinity is NaN.
      const Array value = asarray(x, {.dtype = result.dtype()});
      reduction == Reduction::Sum ? add(value, false, {.out = result})
                                  : subtract(value, value, {.out = result});
    } else {
      ops::record_copy(x, result);
    }
  }

  std::string_view name_;
  const ReduceOptions& options_;
  Dims axes_;
  std::optional<Array> mask_;
  std::int64_t count_ = 1;
  bool gives_scalar_ = false;
};

Array sum_or_product(std::string_view name, Reduction reduction, const Array& x,
                     const ReduceOptions& options) {
  return ordered(options, [&]() -> Array {
    const DType dtype = ops::fold_type(total_type(x.dtype()), options);
    const Call call(name, x, options);
    return call.finish(call.fold(reduction, x, dtype), dtype);
  });
}

Array plain(std::string_view name, Reduction reduction, const Array& x, DType type,
            const ReduceOptions& options) {
  return ordered(options, [&]() -> Array {
    if (options.dtype) fail<TypeError>("{}: takes no dtype; cast with astype first", name);
    if (gives_position(reduction) && options.out && !is_integer(options.out->dtype())) {
      fail<TypeError>("{}: out must hold integers, not {}", name,
                      striate::name(options.out->dtype()));
    }
    const Call call(name, x, options);
    return call.finish(call.fold(reduction, x, type));
  });
}

DType mean_type(const Array& x, const ReduceOptions& options) {
  return ops::fold_type(inexact_type(x.dtype()), options);
}

/// The sum of squared distances from the mean.
Array deviation(const Call& call, const Array& x, DType dtype, const ReduceOptions& options) {
  if (options.where || options.mean) {
    const DType type = promote(x.dtype(), promote(dtype, DType::Float32));
    const Array distance =
        x - (options.mean ? *options.mean : ops::centre(x, options.axis, type, options.where));
    return call.fold(Reduction::Sum, real(distance * conj(distance)), real_type(type));
  }
  if (!is_inexact(dtype)) {
    // NumPy truncates the mean and each square.
    const Array distance = x - astype(call.reduce(Reduction::Sum, x, dtype) / call.count(), dtype);
    return call.reduce(Reduction::Sum, real(distance * conj(distance)), dtype);
  }
  // The distances are taken before anything is rounded to a narrower dtype.
  const DType own = ops::device_state_of(x).has_float64() ? promote(x.dtype(), dtype) : dtype;
  const DType type = promote(real_type(own), DType::Float32);
  const Array result = call.reduce(Reduction::Deviation, real(x), type);
  return is_complex(x.dtype()) ? result + call.reduce(Reduction::Deviation, imag(x), type) : result;
}

Array spread(std::string_view name, bool root, const Array& x, const ReduceOptions& options) {
  return ordered(options, [&]() -> Array {
    const Call call(name, x, options);
    const DType dtype = options.dtype.value_or(real_type(mean_type(x, options)));
    const Array variance = call.average(deviation(call, x, dtype, options), options.ddof);
    if (!root) return call.finish(variance, dtype);
    // NumPy takes the root in place, unless the result is a scalar.
    if (options.out || !call.gives_scalar()) {
      ops::require_cast(name, variance.dtype(), options.out ? options.out->dtype() : dtype);
    }
    return call.finish(sqrt(variance), dtype);
  });
}

}  // namespace

Array sum(const Array& x, const ReduceOptions& options) {
  return sum_or_product("sum", Reduction::Sum, x, options);
}
Array prod(const Array& x, const ReduceOptions& options) {
  return sum_or_product("prod", Reduction::Product, x, options);
}
Array min(const Array& x, const ReduceOptions& options) {
  return plain("min", Reduction::Min, x, x.dtype(), options);
}
Array max(const Array& x, const ReduceOptions& options) {
  return plain("max", Reduction::Max, x, x.dtype(), options);
}
Array argmin(const Array& x, const ReduceOptions& options) {
  return plain("argmin", Reduction::ArgMin, x, x.dtype(), options);
}
Array argmax(const Array& x, const ReduceOptions& options) {
  return plain("argmax", Reduction::ArgMax, x, x.dtype(), options);
}
Array any(const Array& x, const ReduceOptions& options) {
  return plain("any", Reduction::Sum, x, DType::Bool, options);
}
Array All::operator()(const Array& x, const ReduceOptions& options) const {
  return plain("all", Reduction::Product, x, DType::Bool, options);
}

Array ptp(const Array& x, const ReduceOptions& options) {
  return ordered(options, [&]() -> Array {
    const Call call("ptp", x, options);
    if (options.out) ops::require_cast("ptp", x.dtype(), options.out->dtype());
    const Array high = call.fold(Reduction::Max, x, x.dtype());
    return call.finish(high - call.fold(Reduction::Min, x, x.dtype()));
  });
}

Array mean(const Array& x, const ReduceOptions& options) {
  return ordered(options, [&]() -> Array {
    const Call call("mean", x, options);
    const DType dtype = mean_type(x, options);
    return call.finish(call.average(call.fold(Reduction::Sum, x, dtype)), dtype);
  });
}

Array var(const Array& x, const ReduceOptions& options) { return spread("var", false, x, options); }
Array stddev(const Array& x, const ReduceOptions& options) {
  return spread("std", true, x, options);
}

}  // namespace striate
