#include "numerics/linalg/job_group.h"

namespace striate::linalg::portable {

int JobGroup::size_for(const Array& beside, std::int64_t length) {
  if (length <= 8) return 1;
  return std::min(length <= 256 ? 32 : 256,
                  ops::device_state_of(beside).backend().target().max_group_size);
}

void JobGroup::each(const Term& begin, const Term& end,
                    const std::function<void(Val)>& body) const {
  if (alone()) return for_(begin, end, body);
  for_(Val(begin.number) + item_.local_id(1), end, item_.local_size(1), body);
}

void JobGroup::once(const Statements& body) const {
  if (alone()) return body();
  if_(item_.local_id(1) == 0, body);
}

void JobGroup::meet() const {
  if (!alone()) item_.barrier();
}

Val JobGroup::reduce(const Val& x, Op op) const {
  if (alone()) return x;
  if (is_complex(x.dtype())) return make_complex(reduce(real(x), op), reduce(imag(x), op));
  return item_.group().reduce(x, op);
}

Val zero_of(DType dtype) { return cast(0, dtype); }

Val squared(const Val& x) {
  return is_complex(x.dtype()) ? square(real(x)) + square(imag(x)) : square(x);
}

Val divided(const Val& x, const Val& divisor) {
  return is_complex(x.dtype()) ? make_complex(real(x) / divisor, imag(x) / divisor) : x / divisor;
}

}  // namespace striate::linalg::portable
