// The shape, layout and device of an elementwise result.

#include "core/error.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"

namespace striate::ops {
namespace {

using Operands = std::span<const Operand>;

std::string shapes_of(Operands operands) {
  std::string text;
  for (const Operand& operand : operands) {
    text += " " + to_string(operand.array() != nullptr ? operand.array()->shape() : Shape());
  }
  return text;
}

Shape result_shape(std::string_view operation, Operands operands) {
  Shape shape;
  for (const Operand& operand : operands) {
    if (operand.array() == nullptr) continue;
    std::optional<Shape> joint = broadcast(shape, operand.array()->shape());
    if (!joint) {
      fail<ValueError>("{}: operands could not be broadcast together with shapes{}", operation,
                       shapes_of(operands));
    }
    shape = std::move(*joint);
  }
  return shape;
}

/// NumPy's "K" order.
LayoutRef result_layout(std::string_view operation, Operands operands) {
  const Array* first = nullptr;
  bool alike = true;
  for (const Operand& operand : operands) {
    if (operand.array() == nullptr || operand.array()->ndim() == 0) continue;
    if (first == nullptr) first = operand.array();
    alike &= operand.array()->layout()->digest() == first->layout()->digest();
  }
  if (first == nullptr) return Layout::of_scalar();
  if (alike && first->layout()->dense() && first->size() > 0) return first->layout();
  const Shape shape = result_shape(operation, operands);
  if (shape.size() == 1) return Layout::c_order(shape);
  std::array<LayoutRef, kMaxOperands> owners;
  std::array<const Layout*, kMaxOperands> layouts{};
  std::size_t count = 0;
  for (const Operand& operand : operands) {
    if (operand.array() == nullptr) continue;
    owners[count] = broadcast(operand.array()->layout(), shape);
    layouts[count] = owners[count].get();
    ++count;
  }
  return Layout::packed(shape, iteration_order(std::span(layouts).first(count)));
}

void check_out(std::string_view operation, Operands operands, DType result, const Array& out,
               Casting casting) {
  require_writeable(operation, out);
  require_cast(operation, result, out.dtype(), casting);
  const auto fits = [&](const Operand& operand) {
    const Array* array = operand.array();
    return array == nullptr || array->ndim() == 0 || array->shape() == out.shape();
  };
  if (std::ranges::all_of(operands, fits)) return;
  const Shape shape = result_shape(operation, operands);
  if (shape != out.shape() && broadcast(shape, out.shape()) != out.shape()) {
    fail<ValueError>("{}: the output has shape {}, but the operands broadcast to {}", operation,
                     to_string(out.shape()), to_string(shape));
  }
}

}  // namespace

Array result_for(std::string_view operation, Operands operands, DType dtype,
                 const std::optional<Array>& out, Casting casting) {
  const Array* first = nullptr;
  for (const Operand& operand : operands) {
    if (first == nullptr) first = operand.array();
    if (operand.array() != nullptr) require_same_device(operation, *first, *operand.array());
  }
  if (!out) {
    return make_array(first != nullptr ? device_state_of(*first) : default_device().state(),
                      result_layout(operation, operands), dtype);
  }
  if (first != nullptr) require_same_device(operation, *first, *out);
  check_out(operation, operands, dtype, *out, casting);
  return *out;
}

Array place_result(std::string_view operation, const Array& value, Operands operands,
                   const ApplyOptions& options) {
  std::vector<Operand> shaping{value};
  if (options.where) shaping.emplace_back(*options.where);
  Array result = result_for(operation, shaping, value.dtype(), options.out, options.casting);
  if (!options.out && options.order != Order::K) {
    const auto fortran = [](const Operand& x) {
      return x.array() == nullptr || x.array()->flags().f_contiguous;
    };
    const bool by_columns = options.order == Order::F ||
                            (options.order == Order::A && std::ranges::all_of(operands, fortran));
    result = empty_like(result, {.order = by_columns ? Order::F : Order::C});
  }
  const std::optional<Array> mask =
      options.where ? std::optional(mask_for(operation, *options.where, result.shape()))
                    : std::nullopt;
  result.assign(mask && options.out ? where(*mask, astype(value, result.dtype()), result) : value);
  return result;
}

}  // namespace striate::ops
