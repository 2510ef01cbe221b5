#include "loops/ir/program.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/error.h"
#include "ir/scalar/number.h"

namespace striate::loops {
namespace {

/// Roots from here on are those of the passes' own arrays.
constexpr int kFirstScratchRoot = 1 << 30;
/// No machine has this many bytes, and no product of sizes below it overflows.
constexpr std::int64_t kTooLarge = kOffsets.high;

/// The product of the extents, or `kTooLarge` if that is less.
Expr checked_size(Pool& pool, const Exprs& shape) {
  Expr size = pool.integer(1);
  Expr estimate = pool.constant(1, DType::Float64);
  for (const Expr length : shape) {
    size = size * length;
    estimate = estimate * cast(length, DType::Float64);
  }
  if (size->range.high <= kTooLarge) return size;
  return select(less(estimate, like(estimate, kTooLarge)), size, pool.integer(kTooLarge));
}

}  // namespace

int Program::new_variable(DType dtype, bool owns) {
  variables.push_back({dtype, owns});
  return static_cast<int>(variables.size()) - 1;
}

Expr Program::new_array(DType dtype, Roots roots, Expr offset, const Exprs& shape,
                        const Exprs& strides) {
  memories.push_back(std::move(roots));
  Exprs operands{offset};
  operands.insert(operands.end(), shape.begin(), shape.end());
  operands.insert(operands.end(), strides.begin(), strides.end());
  return build(Kind::Array, dtype, std::move(operands), std::ssize(memories) - 1);
}

bool Program::may_alias(Expr a, Expr b) const {
  return std::ranges::any_of(roots(a), [&](int root) { return roots(b).contains(root); });
}

Op op_named(std::string_view name) {
  for (int i = 0; i < kOpCount; ++i) {
    if (striate::name(static_cast<Op>(i)) == name) return static_cast<Op>(i);
  }
  fail<Unsupported>("{} is not compiled", name);
}

Interval range_between(Expr begin, Expr end) {
  const std::int64_t low = begin->range.low;
  return {low, end->range.high > low ? end->range.high - 1 : low};
}

Exprs packed_strides(DType dtype, const Exprs& shape, const std::vector<int>& order) {
  Exprs strides(shape.size());
  if (shape.empty()) return strides;
  Expr step = shape[0]->pool->integer(ir::part_count(dtype));
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = step;
    step = step * shape[*axis];
  }
  return strides;
}

int Writer::declare(Expr initial) const {
  const int variable = program_.new_variable(initial->dtype);
  emit({Is::Declare, variable});
  assign(variable, initial);
  return variable;
}

Expr Writer::read(int variable, Interval range) const {
  const Expr value = pool().symbol(program_.variables[variable].dtype, range);
  emit({Is::Read, variable, {}, {value}});
  return value;
}

void Writer::assign(int variable, Expr value) const { emit({Is::Assign, variable, {value}}); }

Expr Writer::load(Expr element) const {
  const Expr value = pool().symbol(element->dtype);
  emit({Is::Load, 0, {element}, {value}});
  return value;
}

void Writer::store(Expr element, Expr value) const { emit({Is::Store, 0, {element, value}}); }

Writer::Allocation Writer::allocate(DType dtype, const Exprs& shape, const std::vector<int>& order,
                                    int root) const {
  const Expr offset = pool().symbol(DType::Int64, kOffsets);
  const Expr owner = pool().symbol(DType::Int64);
  emit({Is::Allocate,
        itemsize(real_type(dtype)),
        {checked_size(pool(), shape) * ir::part_count(dtype), pool().integer(0)},
        {offset, owner}});
  return {program_.new_array(dtype, {root}, offset, shape, packed_strides(dtype, shape, order)),
          owner};
}

Expr Writer::allocate(DType dtype, const Exprs& shape) const {
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  const int root = kFirstScratchRoot + static_cast<int>(program_.memories.size());
  return allocate(dtype, shape, order, root).array;
}

Body Writer::capture(const std::function<void()>& inside) {
  Body body;
  Body* const outer = std::exchange(body_, &body);
  inside();
  body_ = outer;
  return body;
}

void Writer::loop(Expr begin, Expr end, Order order, const std::function<void(Expr)>& inside) {
  const Expr counter = pool().symbol(DType::Int64, range_between(begin, end));
  Stmt loop = make_for(counter, begin, end, capture([&] { inside(counter); }), order, source_);
  loop.guarding = Guarding::None;
  emit(std::move(loop));
}

void Writer::nest(const Exprs& shape, Order order,
                  const std::function<void(const Exprs&)>& inside) {
  Exprs positions;
  const std::function<void()> next = [&] {
    if (positions.size() == shape.size()) return inside(positions);
    loop(pool().integer(0), shape[positions.size()], order, [&](Expr counter) {
      positions.push_back(counter);
      next();
    });
  };
  next();
}

void Writer::when(Expr condition, const std::function<void()>& inside) {
  if (is(condition, 1)) return inside();
  emit(make_if(condition, capture(inside)));
}

}  // namespace striate::loops
