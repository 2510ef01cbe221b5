// The numbers and arrays of the loop IR, as a kernel's.

#include <algorithm>

#include "core/error.h"
#include "loops/tracer/replay.h"

namespace striate::loops {
namespace {

/// For the test of overlap, each memory of a kernel has addresses of its own.
constexpr std::int64_t kMemorySpan = std::int64_t{1} << 42;
constexpr std::int64_t kMostMemories = std::int64_t{1} << 14;
/// The root of all the arguments that overlap others.
constexpr int kOverlapping = -1;

/// An offset or a stride of a complex array, in its elements.
Expr halved(Expr x) {
  if (const auto value = known(x)) return x->pool->integer(*value / 2);
  ensure(x->kind == Kind::Sum, "a complex array lies at even offsets");
  Expr half = x->pool->integer(x->number / 2);
  for (std::size_t i = 0; i < x->operands.size(); ++i) half = half + x[i] * (x->factors[i] / 2);
  return half;
}

}  // namespace

void Replay::bind(Expr symbol, trace::Number x, std::set<int> words) {
  symbols_.insert_or_assign(symbol, x);
  if (!words.empty()) words_.insert_or_assign(symbol, std::move(words));
}

const trace::ArgumentType* Replay::type_of(int memory) const {
  const int argument = state_.memories[memory].argument;
  return argument < 0 ? nullptr : &state_.setting.signature.arguments[argument];
}

int Replay::first_with_elements_of(int memory) const {
  const trace::ArgumentType* type = type_of(memory);
  if (type == nullptr || type->same_as < 0) return memory;
  return state_[std::get<trace::View>(state_.arguments[type->same_as])].places[0].memory;
}

trace::View Replay::first_with_elements_of(trace::View root) const {
  for (std::size_t i = 0; i < state_.arguments.size(); ++i) {
    const auto* view = std::get_if<trace::View>(&state_.arguments[i]);
    const int first = state_.setting.signature.arguments[i].same_as;
    if (view != nullptr && view->id == root.id && first >= 0)
      return std::get<trace::View>(state_.arguments[first]);
  }
  return root;
}

bool Replay::overlaps(const Field& field) const {
  return field.axis < 0 &&
         std::ranges::any_of(state_[field.root].places, [&](const trace::Place& place) {
           return type_of(place.memory) != nullptr && type_of(place.memory)->overlaps;
         });
}

Roots Replay::roots_of(int memory) {
  if (type_of(memory) != nullptr && type_of(memory)->overlaps) return {kOverlapping};
  const int first = first_with_elements_of(memory);
  return roots_.try_emplace(first, Roots{kOverlapping - 1 - first}).first->second;
}

Expr Replay::new_array(trace::View root, const Exprs& shape) {
  const trace::ViewInfo info = state_[root];
  const int parts = ir::part_count(info.dtype);
  const auto field = [&](int axis, std::int64_t most) {
    const Expr symbol = program_.pool.symbol(DType::Int64, {-most, most});
    fields_.emplace(symbol, Field{root, axis});
    return symbol * parts;
  };
  Exprs strides;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const auto stride = trace::constant_of(info.places[0].strides[axis]);
    const auto agrees = [&](const trace::Place& place) {
      return trace::constant_of(place.strides[axis]) == stride;
    };
    strides.push_back(stride && std::ranges::all_of(info.places, agrees)
                          ? program_.pool.integer(*stride * parts)
                          : field(axis, kMemorySpan));
  }
  Roots roots;
  for (const trace::Place& place : info.places) roots.merge(roots_of(place.memory));
  const Expr array = program_.new_array(info.dtype, std::move(roots),
                                        field(-1, kMemorySpan * kMostMemories), shape, strides);
  views_.emplace(array, root);
  return arrays_[root.id] = array;
}

Expr Replay::array_of(trace::View root) const {
  const auto found = arrays_.find(root.id);
  if (found == arrays_.end()) return {};
  const auto is_open = [&](Expr symbol) {
    const auto bound = symbols_.find(symbol);
    return bound == symbols_.end() || state_.open_blocks[state_.numbers[bound->second.id].block];
  };
  return std::ranges::all_of(found->second->symbols, is_open) ? found->second : Expr();
}

ir::Value Replay::address(Expr x, const trace::Place& place) {
  const auto literal = [&](std::int64_t value) {
    return state_.builder.constant_bits(place.offset.type(), value);
  };
  if (const auto found = fields_.find(x); found != fields_.end())
    return found->second.axis < 0 ? place.offset : place.strides[found->second.axis];
  if (x->kind != Kind::Sum && x->kind != Kind::Product) {
    const ir::Value wide = state_[number(x)].value.re;
    return place.offset.type() == DType::Int32 ? trace::narrowed(wide) : wide;
  }
  const bool is_sum = x->kind == Kind::Sum;
  ir::Value result = literal(is_sum ? x->number : 1);
  for (std::size_t i = 0; i < x->operands.size(); ++i) {
    const ir::Value term = address(x[i], place);
    result = is_sum ? result + term * literal(x->factors[i]) : result * term;
  }
  return result;
}

trace::View Replay::view_of(Expr array) {
  const auto found = views_.find(array);
  if (found != views_.end() && state_.open_blocks[state_.views[found->second.id].block])
    return found->second;
  // It is an allocation, or another shape or a part of an array.
  const auto base = std::ranges::find_if(array[0]->symbols, [&](Expr symbol) {
    return fields_.contains(symbol) && fields_.at(symbol).axis < 0;
  });
  const Field& field = fields_.at(*base);
  const trace::ViewInfo whole = state_[field.root];
  const bool is_pairs = is_complex(array->dtype);
  const Expr offset =
      field.is_allocation ? substitute(array[0], *base, program_.pool.integer(0)) : array[0];
  trace::ViewInfo info{array->dtype, whole.places, {}, whole.valid};
  for (int axis = 0; axis < rank(array); ++axis)
    info.extents.push_back(integer(extent(array, axis)));
  for (trace::Place& place : info.places) {
    const trace::Place original = place;
    const auto in_elements = [&](Expr x) { return address(is_pairs ? halved(x) : x, original); };
    place.offset = in_elements(offset);
    place.strides.clear();
    for (int axis = 0; axis < rank(array); ++axis)
      place.strides.push_back(in_elements(stride(array, axis)));
  }
  const trace::View view = state_.add(std::move(info));
  arrays_[view.id] = array;
  return views_[array] = view;
}

trace::Number Replay::value_of(const Field& field) {
  ir::Value result;
  for (const trace::Place& place : state_[field.root].places) {
    ir::Value own =
        convert(field.axis < 0 ? place.offset : place.strides[field.axis], DType::Int64);
    if (field.axis < 0) {
      const std::int64_t start = first_with_elements_of(place.memory) * kMemorySpan;
      own = own + state_.builder.constant_bits(DType::Int64, start);
    }
    result = result.present() ? select(place.chosen, own, result) : own;
  }
  return state_.add(ir::Number{DType::Int64, result});
}

trace::Number Replay::constant(Expr x) {
  if (x->dtype == DType::Int64 || x->dtype == DType::Bool)
    return state_.tracer.constant(Scalar(*known(x)).with_dtype(x->dtype));
  const DType type = ir::register_type(x->dtype);
  ir::Builder& builder = state_.builder;
  return state_.add(
      ir::Number{x->dtype, builder.constant_bits(type, x->bits.re),
                 is_complex(x->dtype) ? builder.constant_bits(type, x->bits.im) : ir::Value{}});
}

trace::Number Replay::polynomial(Expr x) {
  const auto literal = [&](std::int64_t value) { return constant(program_.pool.integer(value)); };
  const bool is_sum = x->kind == Kind::Sum;
  std::optional<trace::Number> result;
  for (std::size_t i = 0; i < x->operands.size(); ++i) {
    trace::Number term = number(x[i]);
    if (is_sum && x->factors[i] != 1)
      term = state_.apply(Op::Multiply, term, literal(x->factors[i]));
    result = result ? state_.apply(is_sum ? Op::Add : Op::Multiply, *result, term) : term;
  }
  return is_sum && x->number != 0 ? state_.apply(Op::Add, *result, literal(x->number)) : *result;
}

trace::Number Replay::compute(Expr x) {
  trace::Tracer& tracer = state_.tracer;
  if (x->kind == Kind::Constant) return constant(x);
  if (x->kind == Kind::Sum || x->kind == Kind::Product) return polynomial(x);
  if (const auto found = symbols_.find(x); found != symbols_.end())
    return tracer.cast(found->second, x->dtype);
  if (const auto found = fields_.find(x); found != fields_.end()) return value_of(found->second);

  std::vector<trace::Number> v;
  for (const Expr operand : x->operands) v.push_back(number(operand));
  const Expr zero = program_.pool.integer(0);
  const auto from_end = [&] { return apply(Op::Add, {x[0], x[1]}); };
  switch (x->kind) {
    case Kind::Apply:
    case Kind::Exact: return tracer.apply(x->op, v);
    // A kernel's integers wrap.
    case Kind::Overflows: return constant(program_.pool.truth(false));
    case Kind::Cast:
    case Kind::Truncate: return tracer.cast(v[0], x->dtype);
    case Kind::Part: return tracer.part(v[0], x->number != 0);
    case Kind::Complex: return tracer.complex(v[0], v[1]);
    case Kind::Fma: return tracer.fma(v[0], v[1], v[2]);
    case Kind::Natural: return state_.apply(Op::Maximum, v[0], constant(zero));
    case Kind::Wrap: return number(select(less(x[0], zero), from_end(), x[0]));
    case Kind::Clamp:
      return number(min(max(select(less(x[0], zero), from_end(), x[0]), zero), x[1]));
    case Kind::InRange:
      return state_.apply(Op::BitwiseAnd, state_.apply(Op::LessEqual, constant(zero), v[0]),
                          state_.apply(Op::Less, v[0], v[1]));
    default: fail<InternalError>("bug in striate: a kernel cannot compute {}", to_string(x));
  }
}

trace::Number Replay::number(Expr x) {
  if (const auto found = computed_.find(x); found != computed_.end()) return found->second;
  const trace::Number result = compute(x);
  computed_.emplace(x, result);
  return result;
}

trace::Number Replay::integer(Expr x) {
  if (const auto found = symbols_.find(x); found != symbols_.end() && state_[found->second].weak)
    return found->second;
  trace::NumberInfo info = state_[state_.tracer.cast(number(x), DType::Int64, true)];
  if (info.literal) return state_.add(std::move(info));
  info.limits.low = std::max(info.limits.low, x->range.low);
  info.limits.high = std::min(info.limits.high, x->range.high);
  return state_.add(std::move(info));
}

}  // namespace striate::loops
