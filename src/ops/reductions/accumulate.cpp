#include "striate/accumulate.h"

#include <cmath>

#include "core/error.h"
#include "ops/indexing/indexing.h"
#include "ops/primitives/primitives.h"
#include "ops/recording/record.h"
#include "ops/reductions/fold_type.h"
#include "striate/elementwise.h"
#include "striate/joining.h"
#include "striate/views.h"

namespace striate {
namespace {

/// The dtype that both operands and the result must share.
template <class Options>
DType working_type(std::string_view operation, Op op, const Array& x, const Options& options) {
  if (arity(op) != 2)
    fail<ValueError>("{}: only a function of two operands has this method", operation);
  const DType usual = op == Op::Add || op == Op::Multiply ? total_type(x.dtype()) : x.dtype();
  const OperandType type{ops::fold_type(usual, options), false};
  const Signature signature = resolve(op, std::array{type, type}, options.dtype);
  if (signature.operands[0] != signature.result || signature.operands[1] != signature.result)
    fail<TypeError>("{}: the result for {} cannot be an operand in its turn", operation,
                    name(type.dtype));
  return signature.result;
}

/// A value that leaves any result as it is, when it comes second.
std::optional<Scalar> neutral(Op op, const std::optional<Scalar>& initial) {
  switch (op) {
    case Op::Fmax:
    case Op::Fmin: return initial;
    case Op::Subtract:
    case Op::BitwiseLeftShift:
    case Op::BitwiseRightShift: return 0;
    case Op::Divide:
    case Op::Pow:
    case Op::FloatPower:
    case Op::Lcm: return 1;
    default: return identity(op);
  }
}

/// As `full`, except that -1 stands for all bits set in an integer or a bool.
Array filled(const Array& beside, const Shape& shape, const Scalar& value, DType dtype) {
  const CreateOptions options{.dtype = dtype, .device = beside.device()};
  return !is_inexact(dtype) && value.real() == -1 ? ~zeros(shape, options)
                                                  : full(shape, value, options);
}

/// x as a C-contiguous 3-d array: the axes before `axis`, that axis, and the axes after it.
Array around(const Array& x, int axis) {
  const auto product = [&](int first, int last) {
    return element_count(Shape(std::span(x.shape().begin() + first, last - first)));
  };
  return reshape(ravel(x), {product(0, axis), x.shape()[axis], product(axis + 1, x.ndim())});
}

void require_natural_powers(Op op, const Array& x, int axis, DType dtype) {
  if (op == Op::Pow && is_signed(dtype))
    ops::require_natural(moveaxis(x, {axis}, {0})(slice(1, {})));
}

Array reduce_by_folding(Op op, const Array& given, const std::optional<Scalar>& initial,
                        const ReduceOptions& options) {
  const std::string operation = fmt::format("{}.reduce", name(op));
  const DType dtype = working_type(operation, op, given, options);
  const Dims axes = ops::reduced_axes(operation, given, options.axis);
  const bool associative = primitives::is_associative(op, dtype) || op == Op::Lcm;
  if (axes.size() > 1 && !associative)
    fail<ValueError>("{}: the order matters, so it takes one axis at most", operation);

  Array x = asarray(given, {.dtype = dtype});
  if (options.where) {
    const std::optional<Scalar> filler = initial ? neutral(op, initial) : std::nullopt;
    if (!filler)
      fail<ValueError>(
          "{}: where needs an initial value, and a function that has a neutral operand", operation);
    x = where(ops::mask_for(operation, *options.where, x.shape()), x,
              filled(x, {}, *filler, dtype));
  }
  Shape kept = x.shape();
  for (const std::int64_t axis : axes) kept[axis] = 1;
  const std::int64_t count = element_count(take(x.shape(), axes));
  const std::int64_t results = element_count(kept);
  if (count == 0 && !initial)
    fail<ValueError>("{}: a zero-size array has no identity; give an initial value", operation);

  x = reshape(moveaxis(x, axes, iota(axes.size())), {1, count, results});
  if (initial && (!associative || count == 0))
    x = concat(std::array{filled(x, {1, 1, results}, *initial, dtype), x}, {.axis = 1});
  require_natural_powers(op, x, 1, dtype);
  Array result =
      reshape(results > 0 ? primitives::fold(op, around(x, 1), dtype) : copy(x(0, 0)), kept);
  if (initial && associative && count > 0)
    result = striate::apply(op, std::array<Operand, 2>{filled(x, {}, *initial, dtype), result});
  return ops::deliver(operation, options.keepdims ? result : squeeze(result, axes), options.out);
}

}  // namespace

std::optional<Scalar> identity(Op op) {
  switch (op) {
    case Op::Add:
    case Op::BitwiseOr:
    case Op::BitwiseXor:
    case Op::Gcd:
    case Op::Hypot: return 0;
    case Op::Multiply: return 1;
    case Op::BitwiseAnd: return -1;
    case Op::LogicalAnd: return true;
    case Op::LogicalOr:
    case Op::LogicalXor: return false;
    case Op::Logaddexp:
    case Op::Logaddexp2: return -HUGE_VAL;
    default: return {};
  }
}

Array reduce(Op op, const Array& x, const ReduceOptions& options) {
  const auto plain = [&](const auto& reduction) {
    return ordered(options, [&] {
      ReduceOptions rest = options;
      rest.dtype.reset();
      return reduction(asarray(x, {.dtype = options.dtype}), rest);
    });
  };
  switch (op) {
    case Op::Add: return sum(x, options);
    case Op::Multiply: return prod(x, options);
    case Op::Maximum: return plain(max);
    case Op::Minimum: return plain(min);
    case Op::LogicalAnd: return plain(all);
    case Op::LogicalOr: return plain(any);
    default:
      return ordered(options, [&] {
        return reduce_by_folding(op, x, options.initial ? options.initial : identity(op), options);
      });
  }
}

Array reduce_from_first(Op op, const Array& x, const ReduceOptions& options) {
  const std::string operation = fmt::format("{}.reduce", name(op));
  if (options.initial)
    fail<ValueError>("{}: to start from an initial value, use reduce", operation);
  if (options.where)
    fail<ValueError>("{}: with no identity to start from, where needs an initial value", operation);
  if (element_count(take(x.shape(), ops::reduced_axes(operation, x, options.axis))) == 0) {
    fail<ValueError>("{}: zero-size array of shape {} has no first element; give an initial value",
                     operation, to_string(x.shape()));
  }
  // These operations may drop the sign of an element when they combine it with their identity.
  if (op == Op::Hypot || op == Op::Gcd || op == Op::Logaddexp || op == Op::Logaddexp2)
    return ordered(options, [&] { return reduce_by_folding(op, x, {}, options); });
  if (op != Op::Add) return reduce(op, x, options);
  // Adding to -0 changes nothing, where +0 would change -0.
  ReduceOptions from_zero = options;
  from_zero.initial = is_complex(options.dtype.value_or(x.dtype()))
                          ? Scalar(std::complex<double>(-0.0, -0.0))
                          : Scalar(-0.0);
  return sum(x, from_zero);
}

Array accumulate(Op op, const Array& x, const AccumulateOptions& options) {
  return ordered(options, [&] {
    const std::string operation = fmt::format("{}.accumulate", name(op));
    const DType dtype = working_type(operation, op, x, options);
    const int axis = normalize_axis(operation, options.axis, x.ndim());
    if (x.size() == 0) return ops::deliver(operation, astype(x, dtype), options.out);
    require_natural_powers(op, x, axis, dtype);
    // The scan takes the axes in their order in memory, and the result keeps that layout.
    const Dims order = x.layout()->memory_order();
    const Array nested = permute_dims(x, order);
    const auto position = static_cast<int>(std::ranges::find(order, axis) - order.begin());
    const Array result =
        reshape(primitives::scan(op, around(nested, position), dtype), nested.shape());
    return ops::deliver(operation, moveaxis(result, iota(x.ndim()), order), options.out);
  });
}

Array reduceat(Op op, const Array& x, const Array& starts, const AccumulateOptions& options) {
  return ordered(options, [&] {
    const std::string operation = fmt::format("{}.reduceat", name(op));
    const DType dtype = working_type(operation, op, x, options);
    const int axis = normalize_axis(operation, options.axis, x.ndim());
    ops::require_same_device(operation, x, starts);
    if (starts.ndim() != 1)
      fail<ValueError>("{}: the indices need one axis, but have shape {}", operation,
                       to_string(starts.shape()));
    if (is_inexact(starts.dtype()))
      fail<TypeError>("{}: the indices must be integers, not {}", operation, name(starts.dtype()));
    const std::int64_t length = x.shape()[axis];
    const Array begins =
        clip(ops::checked(starts, 0, length,
                          [=](std::int64_t index) {
                            return std::make_exception_ptr(IndexError(fmt::format(
                                "{}: index {} is out of bounds for axis {} with size {}", operation,
                                index, axis, length)));
                          }),
             0, length - 1);
    const Array rows = moveaxis(asarray(x, {.dtype = dtype}), {axis}, {0});
    Shape shape = rows.shape();
    shape[0] = starts.size();
    Array result = empty(shape, {.dtype = dtype, .device = x.device()});
    if (length == 0) wait(begins);
    if (result.size() > 0) {
      const Array ends = full_like(begins, length);
      ends(slice(0, -1)) = begins(slice(1, {}));
      const Array matrix = reshape(ravel(rows), {length, -1});
      if (op == Op::Pow && is_signed(dtype)) {
        const Array least =
            primitives::fold_segments(Op::Minimum, matrix, minimum(begins + 1, length - 1), ends);
        ops::require_natural(where((ends > begins + 1)(all, newaxis), least, 0));
      }
      result = reshape(primitives::fold_segments(op, matrix, begins, ends), shape);
    }
    return ops::deliver(operation, moveaxis(result, {0}, {axis}), options.out);
  });
}

}  // namespace striate
