#include "ir/register.h"

namespace striate::ir {

Number map_parts(const Number& x, const std::function<Value(Value, int)>& function) {
  Number result = x;
  for (int i = 0; i < part_count(x.dtype); ++i) part(result, i) = function(part(x, i), i);
  return result;
}

Register::Register(const Number& initial)
    : parts_(map_parts(initial, [](Value x, int) { return x.builder->variable(x); })) {}

Register::Register(const Number& initial, bool varying)
    : parts_(map_parts(initial, [&](Value x, int) { return x.builder->variable(x, varying); })) {}

Number Register::read() const {
  return map_parts(parts_, [](Value variable, int) { return variable.builder->read(variable); });
}

void Register::assign(const Number& number, Value mask) const {
  const Number next = mask.present() ? select(mask, number, read()) : number;
  for (int i = 0; i < part_count(next.dtype); ++i)
    parts_.re.builder->assign(part(parts_, i), part(next, i));
}

}  // namespace striate::ir
