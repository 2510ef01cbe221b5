// The C++ front end: items, groups, atomics and random numbers.

#include "striate/kernel_items.h"

namespace striate {
namespace {

using detail::tracer;
using detail::tracer_at;
using trace::Collective;
using trace::Position;
using trace::Shuffle;

Shape constant_shape(std::initializer_list<Term> extents) {
  Shape shape;
  for (const Term& extent : extents) shape.push_back(require_constant(extent));
  return shape;
}

Val split_local_id(Op op) {
  return Val(tracer().apply(
      op, std::array{tracer().local_linear_id(), tracer().constant(trace::kSubGroupSize)}));
}

Val run_atomic(trace::Atomic kind, const View& element, trace::Number value,
               const AtomicOptions& options, std::optional<trace::Number> expected = {}) {
  return Val(
      tracer().atomic(kind, element.handle(), value, expected, options.order, options.scope));
}

}  // namespace

Val Group::reduce(const Term& x, Op op) const {
  return Val(tracer().collective(Collective::Reduce, team_, op, x.number));
}

Val Group::inclusive_scan(const Term& x, Op op) const {
  return Val(tracer().collective(Collective::InclusiveScan, team_, op, x.number));
}

Val Group::exclusive_scan(const Term& x, Op op) const {
  return Val(tracer().collective(Collective::ExclusiveScan, team_, op, x.number));
}

Val Group::any(const Term& condition) const { return reduce(condition, Op::LogicalOr); }
Val Group::all(const Term& condition) const { return reduce(condition, Op::LogicalAnd); }

Val SubGroup::id() const { return split_local_id(Op::FloorDivide); }
Val SubGroup::lane() const { return split_local_id(Op::Remainder); }

Val SubGroup::shuffle(const Term& x, const Term& lane) const {
  return Val(tracer().shuffle(Shuffle::From, x.number, lane.number));
}

Val SubGroup::shuffle_up(const Term& x, const Term& distance) const {
  return Val(tracer().shuffle(Shuffle::Up, x.number, distance.number));
}

Val SubGroup::shuffle_down(const Term& x, const Term& distance) const {
  return Val(tracer().shuffle(Shuffle::Down, x.number, distance.number));
}

Val SubGroup::shuffle_xor(const Term& x, const Term& mask) const {
  return Val(tracer().shuffle(Shuffle::Xor, x.number, mask.number));
}

Val SubGroup::ballot(const Term& condition) const { return Val(tracer().ballot(condition.number)); }

int Item::rank() const { return tracer().rank(); }

Val Item::global_id(int axis, const Site& site) const {
  return Val(tracer_at(site).position(Position::GlobalId, axis));
}

Val Item::local_id(int axis, const Site& site) const {
  return Val(tracer_at(site).position(Position::LocalId, axis));
}

Val Item::group_id(int axis, const Site& site) const {
  return Val(tracer_at(site).position(Position::GroupId, axis));
}

Val Item::global_size(int axis, const Site& site) const {
  return Val(tracer_at(site).position(Position::GlobalSize, axis));
}

Val Item::local_size(int axis, const Site& site) const {
  return Val(tracer_at(site).position(Position::LocalSize, axis));
}

Val Item::group_count(int axis, const Site& site) const {
  return Val(tracer_at(site).position(Position::GroupCount, axis));
}

Val Item::local_linear_id() const { return Val(tracer().local_linear_id()); }
void Item::barrier(const Site& site) const { tracer_at(site).barrier(); }
void Item::grid_barrier(const Site& site) const { tracer_at(site).grid_barrier(); }

View local_array(std::initializer_list<Term> shape, DType dtype) {
  return View(tracer().local_array(constant_shape(shape), dtype));
}

View private_array(std::initializer_list<Term> shape, DType dtype) {
  return View(tracer().private_array(constant_shape(shape), dtype));
}

namespace atomic {

Val add(const View& element, const Term& value, const AtomicOptions& options) {
  return run_atomic(trace::Atomic::Add, element, value.number, options);
}

Val sub(const View& element, const Term& value, const AtomicOptions& options) {
  return run_atomic(trace::Atomic::Sub, element, value.number, options);
}

Val min(const View& element, const Term& value, const AtomicOptions& options) {
  return run_atomic(trace::Atomic::Min, element, value.number, options);
}

Val max(const View& element, const Term& value, const AtomicOptions& options) {
  return run_atomic(trace::Atomic::Max, element, value.number, options);
}

Val and_(const View& element, const Term& value, const AtomicOptions& options) {
  return run_atomic(trace::Atomic::And, element, value.number, options);
}

Val or_(const View& element, const Term& value, const AtomicOptions& options) {
  return run_atomic(trace::Atomic::Or, element, value.number, options);
}

Val xor_(const View& element, const Term& value, const AtomicOptions& options) {
  return run_atomic(trace::Atomic::Xor, element, value.number, options);
}

Val exchange(const View& element, const Term& value, const AtomicOptions& options) {
  return run_atomic(trace::Atomic::Exchange, element, value.number, options);
}

Val compare_exchange(const View& element, const Term& expected, const Term& value,
                     const AtomicOptions& options) {
  return run_atomic(trace::Atomic::CompareExchange, element, value.number, options,
                    expected.number);
}

Val load(const View& element, const AtomicOptions& options) {
  return run_atomic(trace::Atomic::Load, element, tracer().constant(0), options);
}

void store(const View& element, const Term& value, const AtomicOptions& options) {
  run_atomic(trace::Atomic::Store, element, value.number, options);
}

void fence(MemoryScope scope) { tracer().fence(scope); }

}  // namespace atomic

Val random_uniform(const Term& seed, const Term& counter, const Term& stream, DType dtype) {
  return Val(tracer().random(seed.number, counter.number, stream.number, dtype));
}

Val random_normal(const Term& seed, const Term& counter, const Term& stream, DType dtype) {
  return Val(tracer().random_normal(seed.number, counter.number, stream.number, dtype));
}

}  // namespace striate
