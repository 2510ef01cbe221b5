#include "kernels/tracer/type_flow.h"

namespace striate::trace {
namespace {

/// A vectorized function has weak uint64s and float32s, which a weak int64 must not make float64s.
DType joint_type(const HeldType& a, const HeldType& b) {
  if (a.weak && b.weak) {
    if (a.dtype == DType::Int64 && b.dtype != DType::Bool) return b.dtype;
    if (b.dtype == DType::Int64 && a.dtype != DType::Bool) return a.dtype;
  }
  return common_type(std::array{OperandType{a.dtype, a.weak}, OperandType{b.dtype, b.weak}});
}

}  // namespace

bool HeldType::join(const HeldType& other) {
  const HeldType before = *this;
  dtype = joint_type(*this, other);
  weak &= other.weak;
  may_be_unset |= other.may_be_unset;
  if (other.least.real() < least.real()) least = other.least;
  if (other.greatest.real() > greatest.real()) greatest = other.greatest;
  return dtype != before.dtype || weak != before.weak || least.real() != before.least.real() ||
         greatest.real() != before.greatest.real();
}

void join_paths(std::optional<HeldType>& type, const std::optional<HeldType>& other) {
  if (type && other) {
    type->join(*other);
  } else if (type || other) {
    if (!type) type = other;
    type->may_be_unset = true;
  }
}

void Types::join(const Types& other) {
  if (!other.reached) return;
  if (!reached) {
    *this = other;
    return;
  }
  of.resize(std::max(of.size(), other.of.size()));
  for (std::size_t i = 0; i < of.size(); ++i)
    join_paths(of[i], i < other.of.size() ? other.of[i] : std::nullopt);
}

void Types::resume(Types met) {
  reached = met.reached;
  if (reached) of = std::move(met.of);
}

}  // namespace striate::trace
