#include "fusion/single.h"

#include "fusion/strategy.h"
#include "ir/scalar/number.h"

namespace striate::fusion {
namespace {

using Form = Single::Form;

/// Adds the pattern of one operand, which moves only along the last axis, and returns its index.
int add_pattern(Spec& spec, Form form, DType dtype, int stride_word) {
  const auto id = static_cast<int>(spec.patterns.size());
  spec.patterns.push_back({.buffer = id, .dtype = dtype, .written = id == 0});
  spec.buffers.push_back(ir::memory_type(dtype));
  spec.strides.resize(spec.patterns.size() * spec.extents.size());
  spec.strides.back() = form == Form::Strided ? Size{.word = stride_word}
                                              : Size{.constant = form == Form::Contiguous ? 1 : 0};
  return id;
}

}  // namespace

std::uint8_t length_class(Node::Kind kind, std::int64_t length) {
  if (kind != Node::Kind::Reduce) return length == 1 ? 1 : kSerialLength;
  return length <= kUnrolled ? length : length <= kSerialLength ? kSerialLength : kSerialLength + 1;
}

ir::Kernel generate(const Single& single) {
  const bool reduces = single.kind == Node::Kind::Reduce;
  const Size one{.constant = 1};
  const Size length =
      single.length <= kUnrolled ? Size{.constant = single.length} : Size{.word = 0};
  Spec spec;
  spec.size_count = Single::kSizeWords;
  spec.extents = reduces ? std::vector{one, length} : std::vector{length};
  spec.loops = {{0, 1, spec.extents[0]}, {1, reduces ? 1 : 0, reduces ? length : one}};
  spec.schedule.grain = spec.extents[0];
  if (single.length > kSerialLength) {
    spec.schedule.kind = Schedule::Kind::Row;
    spec.schedule.folds = spec.schedule.resident = true;
  }
  add_pattern(spec, single.output_form, single.output_dtype, 1);

  Nest nest;
  Term term{.kind = Term::Kind::Apply, .dtype = single.result, .op = single.op};
  for (int i = 0; i < Single::kMostInputs && single.inputs[i].form != Form::Absent; ++i) {
    const auto [form, dtype, type] = single.inputs[i];
    const Term leaf = form == Form::Constant
                          ? Term{.kind = Term::Kind::Constant, .dtype = dtype, .source = i}
                          : Term{.kind = Term::Kind::Load,
                                 .dtype = dtype,
                                 .source = add_pattern(spec, form, dtype, 2 + i)};
    term.operands[i] = nest.cast(nest.add(leaf), type);
  }
  const bool applies = reduces ? term.operands[1] >= 0 : single.kind == Node::Kind::Apply;
  int value = applies ? nest.add(term) : term.operands[0];
  if (reduces) {
    Term total = Term::unary(Term::Kind::Reduce, single.result, value);
    total.reduction = single.reduction;
    total.source = kReducedLoop;
    value = nest.add(total);
  }
  spec.outputs = {{0, nest.cast(value, single.output_dtype)}};
  spec.terms = std::move(nest.terms);
  return generate(spec);
}

}  // namespace striate::fusion
