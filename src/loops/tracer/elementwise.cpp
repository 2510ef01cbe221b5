// Array expressions as formulas, and the loops that store them.

#include <algorithm>

#include "core/error.h"
#include "loops/passes/dependence.h"
#include "loops/tracer/tensor.h"

namespace striate::loops {
namespace {

/// A formula that costs more is stored before it is broadcast.
constexpr int kMostRepeatedCost = 3;
constexpr int kMostUnmaskedCost = 12;

std::vector<const Tensor*> tensors_in(const std::vector<Value>& values) {
  std::vector<const Tensor*> tensors;
  for (const Value& value : values) {
    if (const auto* x = std::get_if<Tensor>(&value)) tensors.push_back(x);
  }
  return tensors;
}

/// Elements that are masked alike can be combined where they lie. Any others are copied out.
std::shared_ptr<const Tensor> share_mask(Trace& trace, std::vector<Value>& operands) {
  const std::vector<const Tensor*> tensors = tensors_in(operands);
  std::shared_ptr<const Tensor> mask = tensors[0]->mask;
  const auto has_it = [&](const Tensor* x) { return x->mask && same_mask(trace, *x->mask, *mask); };
  if (mask && std::ranges::all_of(tensors, has_it)) return mask;
  for (Value& operand : operands) {
    if (auto* x = std::get_if<Tensor>(&operand)) *x = dense(trace, *x);
  }
  return nullptr;
}

bool is_repeated(const Tensor& x, const Exprs& shape) {
  const auto moves = [](Expr length) { return !is(length, 1); };
  return std::ranges::count_if(x.shape, moves) < std::ranges::count_if(shape, moves);
}

/// A number's types may differ, so long as the ufunc's loop is the same for all of them.
Signature signature_for(Op op, const std::vector<Value>& operands) {
  std::vector<OperandType> types;
  for (const Value& operand : operands) {
    const auto* number = std::get_if<Number>(&operand);
    types.push_back(number != nullptr ? each_type(number->types).back()
                                      : OperandType{std::get<Tensor>(operand).dtype, false});
  }
  return resolve_ufunc(op, types);
}

Expr scalar_operand(Trace& trace, Op op, const std::vector<Value>& operands, std::size_t which,
                    const Signature& signature) {
  const DType dtype = signature.operands[which];
  const auto compute = [&](Case& each) {
    std::vector<Value> single = operands;
    single[which] = Number(each.own(0), each.types()[0].weak);
    const Signature own = signature_for(op, single);
    if (own.operands != signature.operands)
      throw Unsupported("the dtype of an array depends on the path to it");
    return Number(ufunc_operand(each, 0, dtype), false);
  };
  return by_cases(trace, {&std::get<Number>(operands[which]), 1}, compute).as(dtype);
}

Expr power(Expr x, Expr exponent) {
  const Expr simple = simple_power(x, exponent);
  return simple ? simple : apply(Op::Pow, {x, exponent});
}

Expr convert(Trace& trace, Expr x, DType dtype) {
  if (is_complex(x->dtype) && !is_complex(dtype) && dtype != DType::Bool)
    throw Unsupported("it takes a complex array for a real one");
  // NumPy's casts to small integers wrap, where striate's saturate.
  if (is_float(x->dtype) && is_integer(dtype) && itemsize(dtype) < 8 &&
      !trace.makes_striate_arrays())
    x = cast(x, DType::Int64);
  return cast(x, dtype);
}

void store_all(Trace& trace, const Tensor& view, const Tensor& value, const Tensor* mask) {
  nest(trace, view.shape, order_of(view), Order::Any, [&](const Exprs& at) {
    // Loads are quicker with no mask, but a costly function is better skipped.
    const auto compute = [&] { return convert(trace, evaluate(trace, value, at), view.dtype); };
    Expr x = value.cost <= kMostUnmaskedCost ? compute() : Expr();
    if (mask != nullptr) trace.begin_if(evaluate(trace, *mask, at));
    if (!x) x = compute();
    trace.writer().store(element_of(view, at), x);
    if (mask != nullptr) trace.end();
  });
}

Tensor copy_of(Trace& trace, const Tensor& x) {
  Tensor copy = allocate(trace, x.dtype, x.shape, order_of(x));
  store_all(trace, copy, x, nullptr);
  return copy;
}

/// Where a statement repeats a row or a column that it also overwrites, it loads from a copy of
/// that instead. Returns the statements that make the copies.
Body copy_repeated_operands(Trace& trace, Body& nest) {
  std::vector<Stmt*> loops;
  for (Body* body = &nest; body->size() == 1 && body->front().is == Is::For;
       body = &body->front().body)
    loops.push_back(body->data());
  if (loops.empty()) return {};
  const Symbols loaded = defined_in(loops.back()->body);
  return trace.capture([&] {
    Writer writer = trace.writer();
    for (Stmt& each : loops.back()->body) {
      if (each.is != Is::Load || mentions(each.operands[0], loaded)) continue;
      const Expr original = each.operands[0];
      Exprs counters;
      Exprs shape;
      for (const Stmt* loop : loops) {
        if (!mentions(original, loop->result())) continue;
        counters.push_back(loop->result());
        shape.push_back(loop->operands[1]);
      }
      if (counters.size() == loops.size() ||
          !is(nest_independent_if(trace.program(), trace.scope(), nest, original), 0))
        continue;
      const Expr copy = writer.allocate(original->dtype, shape);
      writer.nest(shape, Order::Any, [&](const Exprs& at) {
        Rewriter rewriter;
        for (std::size_t i = 0; i < at.size(); ++i) rewriter.replace(counters[i], at[i]);
        writer.store(element(copy, at), writer.load(rewriter(original)));
      });
      each.operands[0] = element(copy, counters);
    }
  });
}

/// The value as an array that has no more axes than `view`, and broadcasts to it.
Tensor fitted(Trace& trace, const Tensor& view, const Value& value) {
  if (const auto* number = std::get_if<Number>(&value))
    return filled(trace, {}, {}, view.dtype, *number);
  Tensor x = std::get<Tensor>(value);
  while (x.ndim() > view.ndim() && is(x.shape[0], 1))
    x = row_of(stored(trace, x), trace.pool().integer(0));
  if (x.ndim() > view.ndim()) throw Unsupported("it stores an array that has too many axes");
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!is(x.shape[axis], 1))
      trace.require(equal(x.shape[axis], view.shape[view.ndim() - x.ndim() + axis]),
                    Failure::Shapes);
  }
  return x.cost > kMostRepeatedCost && is_repeated(x, view.shape) ? stored(trace, x) : x;
}

}  // namespace

Expr evaluate(Trace& trace, const Tensor& x, const Exprs& positions) {
  if (x.array) return trace.load(element_of(x, positions));
  Exprs own(positions.end() - x.ndim(), positions.end());
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (is(x.shape[axis], 1)) own[axis] = trace.pool().integer(0);
  }
  return x.formula(own);
}

Tensor formula(DType dtype, Exprs shape, const std::vector<int>& order, int cost,
               std::function<Expr(const Exprs&)> compute) {
  if (dtype == DType::Float16) throw Unsupported("float16 is not compiled");
  return {.dtype = dtype,
          .shape = std::move(shape),
          .weights = weights_for(order),
          .formula = std::move(compute),
          .cost = cost};
}

void nest(Trace& trace, const Exprs& shape, const std::vector<int>& order, Order turns,
          const std::function<void(const Exprs&)>& inside, Exprs positions) {
  const Expr zero = trace.pool().integer(0);
  positions.resize(shape.size(), zero);
  int loops = 0;
  for (const int axis : order) {
    if (is(shape[axis], 1)) continue;
    positions[axis] = trace.begin_for(zero, shape[axis], turns, Guarding::None);
    ++loops;
  }
  inside(positions);
  for (; loops > 0; --loops) trace.end();
}

Tensor allocate(Trace& trace, DType dtype, const Exprs& shape, const std::vector<int>& order) {
  if (dtype == DType::Float16) throw Unsupported("float16 is not compiled");
  const auto [array, owner] = trace.writer().allocate(dtype, shape, order, trace.new_root());
  return whole(array, owner, weights_for(order));
}

void add_by_size(Trace& trace, Expr is_large, const std::function<void()>& in_library, Body loops) {
  if (is(is_large, 0) || !trace.means.has_library) return trace.add(std::move(loops));
  Stmt choice = make_if(is_large, trace.capture(in_library), std::move(loops));
  choice.rare = true;
  trace.writer().emit(std::move(choice));
}

Tensor dense(Trace& trace, const Tensor& x) { return x.mask ? stored(trace, x) : x; }

Tensor stored(Trace& trace, const Tensor& x) {
  if (x.on_storing) x.on_storing();
  return x.mask ? compress(trace, x) : x.array ? x : copy_of(trace, x);
}

Exprs broadcast(Trace& trace, std::span<const Tensor* const> tensors) {
  Exprs shape;
  for (const Tensor* x : tensors) {
    if (x->shape.size() > shape.size())
      shape.insert(shape.begin(), x->shape.size() - shape.size(), trace.pool().integer(1));
    for (int axis = 0; axis < x->ndim(); ++axis) {
      Expr& joint = shape[shape.size() - x->ndim() + axis];
      const Expr own = x->shape[axis];
      if (is(own, 1)) continue;
      if (!is(joint, 1)) trace.require(equal(joint, own), Failure::Shapes);
      if (is(joint, 1) || known(own)) joint = own;
    }
  }
  return shape;
}

bool same_mask(Trace& trace, const Tensor& a, const Tensor& b) {
  if (a.shape != b.shape) return false;
  Exprs at;
  for (int axis = 0; axis < a.ndim(); ++axis) at.push_back(trace.pool().symbol(DType::Int64));
  bool same = false;
  trace.capture([&] { same = evaluate(trace, a, at) == evaluate(trace, b, at); });
  return same;
}

Value elementwise(Trace& trace, Op op, std::vector<Value> operands, bool as_operator) {
  if (std::ssize(operands) != arity(op))
    fail<Unsupported>("{} takes {} operands", name(op), arity(op));
  for (Value& operand : operands) {
    const auto* x = std::get_if<Tensor>(&operand);
    if (x != nullptr && x->ndim() == 0) operand = element_number(trace, evaluate(trace, *x, {}));
  }
  if (tensors_in(operands).empty()) {
    std::vector<Number> numbers;
    for (const Value& operand : operands) numbers.push_back(std::get<Number>(operand));
    return (as_operator ? operate : call_ufunc)(trace, op, numbers);
  }

  const std::shared_ptr<const Tensor> mask = share_mask(trace, operands);
  const Signature signature = signature_for(op, operands);
  const Exprs shape = broadcast(trace, tensors_in(operands));
  const std::vector<int> order = order_of(tensors_in(operands), static_cast<int>(shape.size()));
  Exprs scalars(operands.size());
  int cost = cost_of(op);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (auto* x = std::get_if<Tensor>(&operands[i])) {
      if (x->cost > kMostRepeatedCost && is_repeated(*x, shape)) *x = stored(trace, *x);
      cost += x->cost;
    } else {
      scalars[i] = scalar_operand(trace, op, operands, i, signature);
    }
  }
  if (op == Op::Pow && is_signed(signature.result)) {
    if (!scalars[1]) throw Unsupported("it raises integers to an array of powers");
    if (std::get<Tensor>(operands[0]).dtype == DType::Bool)
      throw Unsupported("it raises truth values to a power");
    trace.require(at_most(like(scalars[1], 0), scalars[1]));
  }

  if (op == Op::Pow && scalars[1] && known_real(scalars[1]) == 2) cost -= cost_of(op) - 1;

  const auto shared = std::make_shared<const std::vector<Value>>(std::move(operands));
  Tensor result = formula(signature.result, shape, order, cost, [=, &trace](const Exprs& at) {
    Exprs x = scalars;
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (!x[i])
        x[i] = cast(evaluate(trace, std::get<Tensor>((*shared)[i]), at), signature.operands[i]);
    }
    return op == Op::Pow ? power(x[0], x[1]) : apply(op, x);
  });
  result.mask = mask;
  return result;
}

Tensor astype(Trace& trace, const Tensor& x, DType dtype, bool in_c_order) {
  const auto source = std::make_shared<const Tensor>(x);
  Tensor result = formula(dtype, x.shape, in_c_order ? c_order(x.ndim()) : order_of(x), x.cost,
                          [source, dtype, &trace](const Exprs& at) {
                            return convert(trace, evaluate(trace, *source, at), dtype);
                          });
  result.mask = x.mask;
  return result;
}

void assign(Trace& trace, const Tensor& view, const Value& value, const Tensor* mask) {
  if (!view.writeable) throw Unsupported("it writes to a read-only array");
  const Tensor x = fitted(trace, view, value);
  Body direct = trace.capture([&] { store_all(trace, view, x, mask); });
  Expr safe = nest_independent_if(trace.program(), trace.scope(), direct);
  if (is(safe, 0)) {
    Body copies = copy_repeated_operands(trace, direct);
    safe = nest_independent_if(trace.program(), trace.scope(), direct);
    direct.insert(direct.begin(), copies.begin(), copies.end());
  }
  trace.before_stores(view.array);
  if (is(safe, 1)) return trace.add(std::move(direct));

  // NumPy reads all that it needs before it writes.
  Body through_copy = trace.capture([&] {
    const std::optional<Tensor> own_mask =
        mask != nullptr ? std::optional(copy_of(trace, *mask)) : std::nullopt;
    store_all(trace, view, copy_of(trace, x), own_mask ? &*own_mask : nullptr);
  });
  if (is(safe, 0)) return trace.add(std::move(through_copy));
  Stmt choice = make_if(negation(safe), std::move(through_copy), std::move(direct));
  choice.rare = true;
  trace.writer().emit(std::move(choice));
}

void assign_result(Trace& trace, const Tensor& view, const Value& result) {
  const auto* x = std::get_if<Tensor>(&result);
  const DType dtype = x != nullptr ? x->dtype : std::get<Number>(result).type().dtype;
  if (!can_cast(dtype, view.dtype, Casting::SameKind) || (x != nullptr && x->ndim() > view.ndim()))
    throw Unsupported("its result does not fit the array that it updates");
  if (x != nullptr) return assign(trace, view, dense(trace, *x));
  assign(trace, view, Number(cast(std::get<Number>(result).as(dtype), view.dtype), false));
}

}  // namespace striate::loops
