#include "kernels/type_flow.h"

namespace striate::trace {

bool HeldType::join(const HeldType& other) {
  const HeldType before = *this;
  dtype = common_type(std::array{OperandType{dtype, weak}, OperandType{other.dtype, other.weak}});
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
