#include "striate/nans.h"

#include <cmath>

#include "core/error.h"
#include "ops/indexing/indexing.h"
#include "ops/recording/record.h"
#include "ops/reductions/fold_type.h"
#include "striate/accumulate.h"
#include "striate/elementwise.h"

namespace striate {
namespace {

using Reduction = Array (*)(const Array&, const ReduceOptions&);

ReduceOptions without_out(ReduceOptions options) {
  options.out = {};
  return options;
}

ReduceOptions of_numbers(const Array& x, ReduceOptions options) {
  if (is_inexact(x.dtype())) options.where = options.where ? ~isnan(x) & *options.where : ~isnan(x);
  return options;
}

/// NaN may be the result, and an integer could not hold it.
void require_inexact_result(const char* operation, const Array& x, const ReduceOptions& options) {
  if (!is_inexact(x.dtype())) return;
  const auto require = [&](const char* argument, DType dtype) {
    if (is_inexact(dtype)) return;
    fail<TypeError>(
        "{}: for {} data, {} must be floating or complex, not {}; use astype on the result",
        operation, name(x.dtype()), argument, name(dtype));
  };
  if (options.dtype) require("dtype", *options.dtype);
  if (options.out) require("out", options.out->dtype());
}

Array extreme(Op plain, Op lenient, double worst, const Array& x, const ReduceOptions& options) {
  if (!is_float(x.dtype()) || options.initial)
    return reduce(is_inexact(x.dtype()) ? lenient : plain, x, options);
  return ordered(options, [&] {
    // The plain operation's reductions fuse, unlike those of the lenient one.
    const Array found = reduce(plain, replace_nan(x, worst), without_out(options));
    const Array none = all(isnan(x), {.axis = options.axis, .keepdims = options.keepdims});
    return ops::deliver(name(lenient), where(none, std::nan(""), found), options.out);
  });
}

Array position(const char* operation, Reduction find, double worst, const Array& x,
               const ReduceOptions& options) {
  if (!is_inexact(x.dtype())) return find(x, options);
  return ordered(options, [&] {
    const Array found = find(replace_nan(x, worst), without_out(options));
    const Array fine =
        ops::checked(all(~all(isnan(x), {.axis = options.axis})), 1, 2, [=](std::int64_t) {
          return std::make_exception_ptr(
              ValueError(fmt::format("{}: All-NaN slice encountered", operation)));
        });
    return ops::deliver(operation, where(fine, found, found), options.out);
  });
}

Array spread(const char* operation, Reduction measure, const Array& x,
             const ReduceOptions& options) {
  if (!is_inexact(x.dtype())) return measure(x, options);
  return ordered(options, [&] {
    require_inexact_result(operation, x, options);
    ReduceOptions counted = of_numbers(x, without_out(options));
    counted.dtype = ops::fold_type(real_type(x.dtype()), options);
    const Array result = measure(x, counted);
    const Array count = sum(*counted.where, {.axis = options.axis, .keepdims = options.keepdims});
    return ops::deliver(operation, where(count > options.ddof, result, std::nan("")), options.out);
  });
}

}  // namespace

Array replace_nan(const Array& x, double value, const QueueOptions& options) {
  return ordered(options, [&] { return is_inexact(x.dtype()) ? where(isnan(x), value, x) : x; });
}

Array nanmin(const Array& x, const ReduceOptions& options) {
  return extreme(Op::Minimum, Op::Fmin, HUGE_VAL, x, options);
}

Array nanmax(const Array& x, const ReduceOptions& options) {
  return extreme(Op::Maximum, Op::Fmax, -HUGE_VAL, x, options);
}

Array nanargmin(const Array& x, const ReduceOptions& options) {
  return position("nanargmin", argmin, HUGE_VAL, x, options);
}

Array nanargmax(const Array& x, const ReduceOptions& options) {
  return position("nanargmax", argmax, -HUGE_VAL, x, options);
}

Array nanmean(const Array& x, const ReduceOptions& options) {
  require_inexact_result("nanmean", x, options);
  return ordered(options, [&] { return mean(x, of_numbers(x, options)); });
}

Array nanvar(const Array& x, const ReduceOptions& options) {
  return spread("nanvar", var, x, options);
}

Array nanstd(const Array& x, const ReduceOptions& options) {
  return spread("nanstd", stddev, x, options);
}

}  // namespace striate
