#include "numerics/linalg/stack.h"

#include <cfloat>
#include <climits>

#include "core/error.h"
#include "ops/recording/capacity.h"
#include "striate/matrices.h"

namespace striate::linalg {

Shape batch_of(const Array& a, const Shape& more) {
  Shape shape(std::span(a.shape().begin(), a.ndim() - 2));
  for (const std::int64_t extent : more) shape.push_back(extent);
  return shape;
}

void require_matrices(std::string_view operation, const Array& a) {
  if (a.ndim() < 2)
    fail<LinAlgError>("{}: needs at least two axes, but the shape is {}", operation,
                      to_string(a.shape()));
}

void require_square(std::string_view operation, const Array& a) {
  require_matrices(operation, a);
  if (rows_of(a) != columns_of(a))
    fail<LinAlgError>("{}: the last two axes must be square, but the shape is {}", operation,
                      to_string(a.shape()));
}

DType floating_type(std::string_view operation, const Array& a) {
  if (a.dtype() == DType::Float16)
    fail<TypeError>("{}: float16 is unsupported in linalg; convert to float32", operation);
  return inexact_type(a.dtype());
}

double epsilon(DType dtype) {
  return real_type(dtype) == DType::Float32 ? FLT_EPSILON : DBL_EPSILON;
}

Problem::Problem(std::string_view operation, const Array& a) : Problem(operation, a, a) {}

Problem::Problem(std::string_view operation, const Array& a, const Array& b)
    : dtype_(promote(floating_type(operation, a), floating_type(operation, b))) {
  ops::require_same_device(operation, a, b);
  for (const Array* each : {&a, &b}) {
    require_matrices(operation, *each);
    if (std::max(rows_of(*each), columns_of(*each)) > INT_MAX)
      fail<ValueError>("{}: a matrix has at most 2^31 - 1 rows and columns, but the shape is {}",
                       operation, to_string(each->shape()));
    ops::require_capacity(each->device(), each->shape(), dtype_);
  }
  const std::optional<Shape> batch = broadcast(batch_of(a), batch_of(b));
  if (!batch) {
    fail<ValueError>("{}: the batches of shapes {} and {} could not be broadcast together",
                     operation, to_string(a.shape()), to_string(b.shape()));
  }
  batch_ = *batch;
}

Array Problem::stack(const Array& matrices) const {
  runtime::DeviceState& device = ops::device_state_of(matrices);
  const DType dtype = device.backend().target().simt ? dtype_ : promote(dtype_, DType::Float64);
  Shape shape = batch_;
  shape.push_back(columns_of(matrices));
  shape.push_back(rows_of(matrices));
  const Array transposes = make_array(device, Layout::c_order(shape), dtype);
  transposes.assign(matrix_transpose(matrices));
  return matrix_transpose(
      reshape(transposes, {element_count(batch_), columns_of(matrices), rows_of(matrices)}));
}

Array Problem::result(const Array& stacked) const {
  Shape shape = batch_;
  for (int axis = 1; axis < stacked.ndim(); ++axis) shape.push_back(stacked.shape()[axis]);
  const DType dtype = is_complex(stacked.dtype()) ? complex_type(dtype_)
                      : is_float(stacked.dtype()) ? real_type(dtype_)
                                                  : stacked.dtype();
  return reshape(asarray(stacked, {.dtype = dtype, .order = Order::C}), shape);
}

Array new_stack(const Array& like, std::int64_t rows, std::int64_t columns) {
  return matrix_transpose(make_array(
      ops::device_state_of(like), Layout::c_order({like.shape()[0], columns, rows}), like.dtype()));
}

Array identity_stack(const Array& like, std::int64_t rows, std::int64_t columns) {
  Array stack = new_stack(like, rows, columns);
  stack.assign(eye(rows, columns, 0, {DType::Bool, like.device(), Order::F}));
  return stack;
}

Array new_rows(const Array& like, std::int64_t length, DType dtype) {
  return make_array(ops::device_state_of(like), Layout::c_order({like.shape()[0], length}), dtype);
}

Array adjoint(const Array& a) { return matrix_transpose(is_complex(a.dtype()) ? conj(a) : a); }
Array main_diagonal(const Array& a) { return diagonal(a, 0, -2, -1); }
Array anywhere(const Array& mask) { return any(mask, {.axis = {-2, -1}, .keepdims = true}); }

Array unit_of(const Array& a, const Axes& axes) {
  const Array most = max(abs(a), {.axis = axes, .keepdims = true, .initial = 0});
  const int lowest = most.dtype() == DType::Float32 ? FLT_MIN_EXP : DBL_MIN_EXP;
  return ldexp(ones_like(most), maximum(frexp(most).second, lowest) - 1);
}

void fail_if(const Array& trouble, std::string_view operation, std::string_view message) {
  if (any(trouble).item<bool>()) fail<LinAlgError>("{}: {}", operation, message);
}

}  // namespace striate::linalg
