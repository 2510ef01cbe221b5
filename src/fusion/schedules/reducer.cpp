#include "fusion/schedules/reducer.h"

#include <cmath>

#include "fusion/strategy.h"

namespace striate::fusion {
namespace {

enum DeviationPart : std::uint8_t { kCount, kPivot, kMean, kSquares, kLost, kDeviationParts };

DType unfolded_dtype(DType input) { return is_complex(input) ? input : staged_type(input); }

/// Whether a reduction computes with the elements, rather than choosing one of them.
bool rounds(Reduction reduction) {
  switch (reduction) {
    case Reduction::Sum:
    case Reduction::Product:
    case Reduction::Deviation: return true;
    case Reduction::Min:
    case Reduction::Max:
    case Reduction::ArgMin:
    case Reduction::ArgMax: break;
  }
  return false;
}

DType working_dtype(const Spec& spec, int id) {
  const Term& term = spec.terms[id];
  const DType input = spec.terms[term.operands[0]].dtype;
  if (rounds(term.reduction) && is_inexact(input) && spec.schedule.folds &&
      term.source == kReducedLoop) {
    return promote(input, DType::Float64);
  }
  return unfolded_dtype(input);
}

Number call(Op op, const Number& a, const Number& b) { return ir::apply(op, std::array{a, b}); }
Value is_nan(const Number& x) { return ir::apply(Op::Isnan, std::span(&x, 1)).re; }

template <class T, class Combine>
T tree(std::span<const T> items, const Combine& combine) {
  if (items.size() == 1) return items[0];
  const std::size_t half = (items.size() + 1) / 2;
  const T first = tree(items.first(half), combine);
  return combine(first, tree(items.subspan(half), combine));
}

Value tree_sum(const std::vector<Value>& values) {
  return tree(std::span(values), [](Value a, Value b) { return a + b; });
}

/// Adds the rounding error back to a sum. That error is NaN once the sum is infinite.
Value restored(Value sum, Value lost) { return select(isnan(lost), sum, sum + lost); }

State choose(Value condition, const State& a, const State& b) {
  State result;
  for (std::size_t i = 0; i < a.size(); ++i) result.push_back(select(condition, a[i], b[i]));
  return result;
}

}  // namespace

std::pair<Value, Value> two_sum(Value a, Value b) {
  const Value sum = a + b;
  const Value from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

std::vector<DType> state_types(const Spec& spec, int term) {
  const Reduction reduction = spec.terms[term].reduction;
  const DType dtype = working_dtype(spec, term);
  int count = part_count(dtype);
  if (reduction == Reduction::Sum && is_inexact(dtype)) count *= 2;
  if (reduction == Reduction::Deviation) count = kDeviationParts;
  std::vector<DType> types(count, real_type(dtype));
  if (reduction == Reduction::Product && is_inexact(dtype)) types.push_back(DType::Int64);
  if (gives_position(reduction)) types.push_back(spec.schedule.index_type);
  return types;
}

Reducer::Reducer(Context& context, int term)
    : builder_(&context.builder),
      index_type_(context.schedule.index_type),
      reduction_(context.spec.terms[term].reduction),
      result_(context.spec.terms[term].dtype),
      dtype_(working_dtype(context.spec, term)) {}

Reducer::Reducer(ir::Builder& builder, Reduction reduction, DType input, DType result,
                 DType index_type)
    : builder_(&builder),
      index_type_(index_type),
      reduction_(reduction),
      result_(result),
      dtype_(unfolded_dtype(input)) {}

Number Reducer::number(const State& state) const {
  return {dtype_, state[0], is_complex(dtype_) ? state[1] : Value{}};
}

State Reducer::state(const Number& value) const {
  State result{value.re};
  if (is_complex(dtype_)) result.push_back(value.im);
  if (compensated()) result.resize(2 * result.size(), value.re.like(0));
  return result;
}

State Reducer::state_of(const Scaled& product) const {
  State result = state(product.mantissa);
  result.push_back(product.exponent);
  return result;
}

State Reducer::identity() const {
  ir::Builder& builder = *builder_;
  const DType type = real_type(dtype_);
  const Value zero = builder.constant(type, 0);
  if (reduction_ == Reduction::Deviation) return {zero, zero, zero, zero, zero};
  if (reduction_ == Reduction::Sum) return state({dtype_, zero, zero});
  if (reduction_ == Reduction::Product) {
    const Number one{dtype_, zero.like(1), zero};
    return is_scaled() ? state_of({one, builder.constant(DType::Int64, 0)}) : state(one);
  }
  const bool least = reduction_ == Reduction::Min || reduction_ == Reduction::ArgMin;
  const Value worst = least ? ir::highest(builder, type) : ir::lowest(builder, type);
  State result = state({dtype_, worst, worst});
  // If the identity is never beaten then every element equals it, and the first is the answer.
  if (gives_position(reduction_)) result.push_back(builder.constant(index_type_, 0));
  return result;
}

Number Reducer::combine(const Number& a, const Number& b) const {
  return call(joining_op(reduction_).value(), a, b);
}

State Reducer::of(std::span<const Sample> samples) const {
  if (reduction_ == Reduction::Deviation) return deviation_of(samples);
  if (is_scaled()) return product_of(samples);
  std::vector<State> leaves;
  for (const Sample& sample : samples) {
    State leaf = state(cast(sample.value, dtype_));
    if (gives_position(reduction_)) leaf.push_back(sample.position);
    leaves.push_back(choose(sample.mask, leaf, identity()));
  }
  return tree(std::span<const State>(leaves), [&](const State& a, const State& b) {
    return gives_position(reduction_) ? merge_positions(a, b, true)
                                      : state(combine(number(a), number(b)));
  });
}

State Reducer::product_of(std::span<const Sample> samples) const {
  std::vector<Number> factors;
  for (const Sample& sample : samples)
    factors.push_back(select(sample.mask, cast(sample.value, dtype_), number(identity())));
  return state_of(scaled_product(factors));
}

/// Lanes multiply a few elements each, which leaves so few mantissas that a fold cannot overflow.
State Reducer::fold_product(int buffer, Value index, Value count) const {
  constexpr int kMostLanes = kFoldLength / kSafeFactors;
  static_assert(kMostLanes < std::numeric_limits<double>::max_exponent);
  ir::Builder& builder = *builder_;
  const auto factor = [&](Value element) { return Number{dtype_, convert(element, dtype_)}; };
  const Value zero = index.like(0);
  const Value one = index.like(1);
  const Value lanes = count / kSafeFactors;
  const Accumulator total(*this);
  builder.when(lanes > 0, [&] {
    const int mantissas = builder.local_buffer(dtype_, kMostLanes);
    const int exponents = builder.local_buffer(DType::Int64, kMostLanes);
    builder.lanes(lanes, [&](Value lane) {
      std::vector<Number> factors;
      for (int i = 0; i < kSafeFactors; ++i) {
        const Value element = builder.load_lanes(buffer, index + lanes * i, one, lane);
        // A float64 has the range for the product of these few float32s.
        if (i > 0 && element.type() != dtype_) {
          factors[0] = combine(factors[0], factor(element));
        } else {
          factors.push_back(factor(element));
        }
      }
      const Scaled product = scaled_product(factors);
      builder.store_lanes(mantissas, zero, one, product.mantissa.re);
      builder.store_lanes(exponents, zero, one, product.exponent);
    });
    total.set({builder.fold(ir::FoldKind::Product, mantissas, zero, lanes),
               builder.fold(ir::FoldKind::Sum, exponents, zero, lanes)});
  });
  builder.loop(lanes * kSafeFactors, count, [&](Value rest) {
    total.add(state_of(scaled_product(std::array{factor(builder.load(buffer, index + rest))})));
  });
  return total.read();
}

State Reducer::deviation_of(std::span<const Sample> samples) const {
  const Value zero = builder_->constant(dtype_, 0);
  const Value pivot = select(samples[0].mask, samples[0].value.re, zero);
  std::vector<Value> ones;
  std::vector<Value> terms;
  // Detects elements that are not finite: zero times a finite number is zero, and otherwise NaN.
  Value taint;
  for (const Sample& sample : samples) {
    const Value element = select(sample.mask, sample.value.re, pivot);
    ones.push_back(select(sample.mask, zero.like(1), zero));
    terms.push_back(element - pivot);
    taint = taint.present() ? taint * element : terms[0];
  }
  const Value count = tree_sum(ones);
  const Value mean = tree_sum(terms) * (1 / max(count, 1));
  for (std::size_t i = 0; i < terms.size(); ++i) {
    terms[i] = select(samples[i].mask, (terms[i] - mean) * (terms[i] - mean), zero);
  }
  return {count + taint, pivot, mean, tree_sum(terms), zero};
}

State Reducer::fold_deviation(int buffer, Value index, Value count) const {
  ir::Builder& builder = *builder_;
  const auto run = [&](ir::FoldKind kind, Value centre = {}) {
    return convert(builder.fold(kind, buffer, index, count, centre), dtype_);
  };
  const Value size = convert(count, dtype_);
  const Value pivot = convert(builder.load(buffer, index), dtype_);
  const Value mean = run(ir::FoldKind::Sum, pivot) / size;
  const Value squares = run(ir::FoldKind::Squares, pivot + mean);
  const Value counted = builder.variable(size);
  builder.when(isnan(squares), [&] {
    const Value finite = isfinite(run(ir::FoldKind::Min)) & isfinite(run(ir::FoldKind::Max));
    builder.assign(counted, select(finite, size, size.like(NAN)));
  });
  return {builder.read(counted), pivot, mean, squares, pivot.like(0)};
}

State Reducer::fold(std::array<int, 2> buffers, Value index, Value count, Value position) const {
  ir::Builder& builder = *builder_;
  const auto run = [&](ir::FoldKind kind, int which = 0) {
    return builder.fold(kind, buffers[which], index, count);
  };
  switch (reduction_) {
    case Reduction::Sum:
      return state({dtype_, run(ir::FoldKind::Sum),
                    is_complex(dtype_) ? run(ir::FoldKind::Sum, 1) : Value{}});
    case Reduction::Product:
      return is_scaled() ? fold_product(buffers[0], index, count)
                         : State{run(ir::FoldKind::Product)};
    case Reduction::Min: return {run(ir::FoldKind::Min)};
    case Reduction::Max: return {run(ir::FoldKind::Max)};
    case Reduction::Deviation: return fold_deviation(buffers[0], index, count);
    default: {
      const Value found =
          run(reduction_ == Reduction::ArgMin ? ir::FoldKind::ArgMin : ir::FoldKind::ArgMax);
      return {builder.load(buffers[0], index + found), position + found};
    }
  }
}

State Reducer::merge(const State& a, const State& b, bool ordered) const {
  if (reduction_ == Reduction::Deviation) return merge_deviations(a, b);
  if (gives_position(reduction_)) return merge_positions(a, b, ordered);
  if (is_scaled()) return state_of(scaled(a) * scaled(b));
  if (!compensated()) return state(combine(number(a), number(b)));
  State result = a;
  const int parts = part_count(dtype_);
  for (int i = 0; i < parts; ++i) {
    const auto [sum, lost] = two_sum(a[i], b[i]);
    result[i] = sum;
    result[parts + i] = (a[parts + i] + b[parts + i]) + lost;
  }
  return result;
}

/// The update of Chan, Golub and LeVeque. Either side may be empty.
State Reducer::merge_deviations(const State& a, const State& b) const {
  const Value count = a[kCount] + b[kCount];
  const Value pivot = select(a[kCount] == 0, b[kPivot], a[kPivot]);
  const Value gap = (b[kPivot] - pivot) + (b[kMean] - a[kMean]);
  const Value step = gap * (b[kCount] / select(count == 0, count.like(1), count));
  const auto [squares, lost] = two_sum(a[kSquares], b[kSquares] + (step * a[kCount]) * gap);
  return {count, pivot, a[kMean] + step, squares, (a[kLost] + b[kLost]) + lost};
}

State Reducer::merge_positions(const State& a, const State& b, bool ordered) const {
  const auto beats = [&](const Number& x, const Number& y) {
    const Value better = call(reduction_ == Reduction::ArgMin ? Op::Less : Op::Greater, x, y).re;
    return is_inexact(dtype_) ? better | (is_nan(x) & ~is_nan(y)) : better;
  };
  Value second = beats(number(b), number(a));
  if (!ordered) second = second | (~beats(number(a), number(b)) & (b.back() < a.back()));
  return choose(second, b, a);
}

bool Reducer::commutes() const {
  return reduction_ != Reduction::Deviation && (!is_complex(dtype_) || compensated());
}

Number Reducer::finish(const State& state) const {
  if (gives_position(reduction_)) return {result_, convert(state.back(), result_)};
  if (reduction_ == Reduction::Deviation) {
    const Value squares = state[kSquares] + state[kLost];
    // Finite elements give NaN only by an overflow, and then the true sum overflows too. Elements
    // that are not finite have made the count NaN.
    return ir::cast({dtype_, select(isnan(squares), state[kCount] + HUGE_VAL, squares)}, result_);
  }
  if (is_scaled()) return cast(unscaled(scaled(state)), result_);
  Number value = number(state);
  const int parts = part_count(dtype_);
  for (int i = 0; compensated() && i < parts; ++i) {
    part(value, i) = restored(state[i], state[parts + i]);
  }
  return cast(value, result_);
}

Accumulator::Accumulator(const Reducer& reducer) : reducer_(reducer) {
  for (const Value value : reducer_.identity())
    variables_.push_back(value.builder->variable(value));
}

void Accumulator::add(const State& next) const { set(reducer_.merge(read(), next, true)); }

void Accumulator::set(const State& state) const {
  for (std::size_t i = 0; i < state.size(); ++i) state[i].builder->assign(variables_[i], state[i]);
}

State Accumulator::read() const {
  State state;
  for (const Value variable : variables_) state.push_back(variable.builder->read(variable));
  return state;
}

}  // namespace striate::fusion
