#include "ir/passes/masker.h"

#include "ir/traits.h"

namespace striate::ir {
namespace {

/// A block with no more instructions than this, and no effects but assignments, is not worth a
/// jump.
constexpr int kShortBlock = 12;

bool is_short_and_plain(const Kernel& kernel, const std::vector<Id>& block) {
  int count = 0;
  bool plain = true;
  walk(kernel, block, [&](Id id) {
    const Code code = kernel[id].code;
    plain &= is_cheap(code) || code == Code::Read || code == Code::If ||
             (code == Code::Assign && kernel[kernel[id].operands[0]].varying);
    ++count;
  });
  return plain && count <= kShortBlock;
}

}  // namespace

Masker::Masker(const Kernel& source, Builder& target)
    : source_(source),
      target_(target),
      values_(source.instructions.size()),
      ramps_(values_.size()) {}

void Masker::forget(Id id) {
  values_[id] = {};
  ramps_[id].reset();
}

void Masker::set_item(Value row, Value lane) {
  row_ = row;
  lane_ = lane;
}

void Masker::copy(std::span<const Id> block, Value mask) {
  for (const Id id : block) copy(id, mask);
}

void Masker::copy(Id id, Value mask) {
  const Instruction& instruction = source_[id];
  const auto x = [&](int i) { return (*this)[instruction.operands[i]]; };
  target_.set_site(instruction.site);
  switch (instruction.code) {
    case Code::Argument: return;
    case Code::Load:
    case Code::Store:
    case Code::Atomic: return copy_memory(id, mask);
    case Code::Fence: return target_.fence(static_cast<Scope>(instruction.attribute));
    case Code::Variable:
      return bind(id, instruction.varying ? target_.variable(x(0)) : target_.variable(x(0), false));
    case Code::Any: return bind(id, target_.any(both(mask, x(0))));
    case Code::Read: return bind(id, target_.read(x(0)));
    case Code::Assign: {
      // A uniform variable is assigned only where all the lanes that matter agree.
      const bool masked = mask.present() && varies(x(0));
      return target_.assign(x(0), masked ? select(mask, x(1), target_.read(x(0))) : x(1));
    }
    case Code::For:
      return target_.loop(x(0), x(1), x(2), [&](Value counter) {
        bind(id, counter);
        copy(instruction.body, mask);
      });
    case Code::If: return copy_if(id, mask);
    case Code::Loop: return copy_loop(id, mask);
    default: return copy_pure(id);
  }
}

Value Masker::wide(Value value) const {
  const Instruction& instruction = target_[value];
  if (instruction.code != Code::Constant || instruction.type != DType::Int32)
    return convert(value, DType::Int64);
  return target_.constant(DType::Int64, static_cast<std::int32_t>(instruction.attribute));
}

std::optional<Masker::Ramp> Masker::ramp(std::int64_t id) const {
  if (varies(values_[id])) return ramps_[id];
  return Ramp{wide(values_[id]), target_.constant(DType::Int64, 0)};
}

/// Handles the item's id, and its split into a row and a lane. Returns false for anything else.
bool Masker::copy_item_part(Id id) {
  const Instruction& instruction = source_[id];
  if (!lane_.present()) return false;
  const Value one = target_.constant(DType::Int64, 1);
  if (instruction.code == Code::ItemId) {
    const Value first = row_ * source_.row_length;
    bind(id, convert(first, DType::Int32) + lane_);
    ramps_[id] = {first, one};
    return true;
  }
  if (instruction.code != Code::Div && instruction.code != Code::Rem) return false;
  const Instruction& divisor = source_[instruction.operands[1]];
  if (source_[instruction.operands[0]].code != Code::ItemId || divisor.code != Code::Constant ||
      divisor.attribute != static_cast<std::uint64_t>(source_.row_length)) {
    return false;
  }
  bind(id, instruction.code == Code::Div ? convert(row_, DType::Int32) : lane_);
  ramps_[id] = {one.like(0), one};
  return true;
}

void Masker::copy_pure(Id id) {
  if (copy_item_part(id)) return;
  const Instruction& instruction = source_[id];
  const Dims& from = instruction.operands;
  std::vector<Value> operands;
  for (const std::int64_t operand : from) operands.push_back(values_[operand]);
  bind(id, target_.pure(instruction.code, instruction.type, operands, instruction.attribute));

  // Only arithmetic that is exact, or wraps as Int64 does, keeps a ramp a ramp.
  ramps_[id].reset();
  const bool is_index = instruction.type == DType::Int64 || instruction.type == DType::Int32;
  if (!is_index || !varies(values_[id]) ||
      (instruction.type == DType::Int32 && instruction.attribute != kNoWrap)) {
    return;
  }
  if (instruction.code == Code::Convert) ramps_[id] = ramps_[from[0]];
  if (instruction.code != Code::Add && instruction.code != Code::Sub &&
      instruction.code != Code::Mul)
    return;
  const std::optional<Ramp> a = ramp(from[0]);
  const std::optional<Ramp> b = ramp(from[1]);
  if (!a || !b) return;
  if (instruction.code == Code::Add) ramps_[id] = {a->base + b->base, a->stride + b->stride};
  if (instruction.code == Code::Sub) ramps_[id] = {a->base - b->base, a->stride - b->stride};
  if (instruction.code == Code::Mul && !(varies(operands[0]) && varies(operands[1]))) {
    ramps_[id] = {a->base * b->base, a->base * b->stride + a->stride * b->base};
  }
}

void Masker::copy_memory(Id id, Value mask) {
  const Instruction& instruction = source_[id];
  const int buffer = static_cast<int>(instruction.attribute);
  Value index = (*this)[instruction.operands[0]];
  std::optional<Ramp> steps = ramp(instruction.operands[0]);
  if (source_.buffers[buffer].per_item) {
    // A private array is interleaved: the items' copies of each element lie side by side.
    const Value first = row_ * source_.row_length;
    index = wide(index) * source_.group_size + first + wide(lane_);
    if (steps)
      steps = {steps->base * source_.group_size + first, steps->stride * source_.group_size + 1};
  }
  const Value own = (*this)[instruction.operands[1]];
  const Value enabled = both(mask, own);
  // The enclosing mask holds in some lane, which is all that a uniform access needs of it.
  const Value anywhere = varies(own) ? target_.any(enabled) : own;

  if (instruction.code == Code::Load) {
    return bind(id, !varies(index) ? target_.load(buffer, index, anywhere)
                    : steps ? target_.load_lanes(buffer, steps->base, steps->stride, lane_, enabled)
                            : target_.load(buffer, index, enabled));
  }
  const Value value = (*this)[instruction.operands[2]];
  if (instruction.code == Code::Atomic) {
    return bind(id, target_.atomic(instruction.atomic, buffer, index, value, enabled,
                                   (*this)[instruction.operands[3]]));
  }
  if (varies(index) && steps)
    return target_.store_lanes(buffer, steps->base, steps->stride, value, enabled);
  target_.store(buffer, index, value, varies(index) || varies(value) ? enabled : anywhere);
}

void Masker::copy_if(Id id, Value mask) {
  const Instruction& instruction = source_[id];
  const Value condition = (*this)[instruction.operands[0]];
  if (!varies(condition)) return target_.when(condition, [&] { copy(instruction.body, mask); });
  const Value inside = both(mask, condition);
  if (is_short_and_plain(source_, instruction.body)) return copy(instruction.body, inside);
  target_.when(target_.any(inside), [&] { copy(instruction.body, inside); });
}

void Masker::copy_loop(Id id, Value mask) {
  const std::vector<Id>& body = source_[id].body;
  const bool diverges = std::any_of(body.begin(), body.end(), [&](Id inner) {
    return source_[inner].code == Code::Exit && source_[inner].varying;
  });
  const Value active =
      diverges ? target_.variable(mask.present() ? mask : target_.constant(DType::Bool, 1))
               : Value{};
  target_.begin_loop();
  if (diverges) mask = target_.read(active);
  for (const Id inner : body) {
    if (source_[inner].code != Code::Exit) {
      copy(inner, mask);
      continue;
    }
    const Value leaves = (*this)[source_[inner].operands[0]];
    if (!varies(leaves)) {
      target_.exit_if(leaves);
      continue;
    }
    mask = mask & ~leaves;
    target_.assign(active, mask);
    target_.exit_if(~target_.any(mask));
  }
  target_.end();
}

std::vector<Value> inline_function(Builder& builder, const Kernel& function,
                                   std::span<const Value> arguments, Value mask) {
  Masker masker(function, builder);
  walk(function, function.body, [&](Id id) {
    if (function[id].code == Code::Argument) masker.bind(id, arguments[function[id].attribute]);
  });
  // A function touches no memory, so the mask only has to keep padding out of loops.
  masker.copy(function.body, mask);
  std::vector<Value> results;
  for (const Id result : function.results) results.push_back(masker[result]);
  return results;
}

}  // namespace striate::ir
