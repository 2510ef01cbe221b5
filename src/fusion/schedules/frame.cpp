#include "fusion/schedules/frame.h"

#include <bit>

#include "ir/passes/masker.h"

namespace striate::fusion {

Frame::Frame(Context& context, Frame* parent, int loop, Point point)
    : context_(&context),
      parent_(parent),
      loop_(loop),
      open_((parent != nullptr ? parent->open_ : 0) | axis_bit(loop)),
      point_(std::move(point)),
      values_(context.spec.terms.size()) {
  for (const auto& [term, number] : point_.known) set(term, number);
}

const Number& Frame::value(int term) {
  std::optional<Number>& known = values_[term];
  if (known) return *known;
  if (parent_ != nullptr && (context_->loops_of(term) & ~parent_->open_) == 0) {
    return parent_->value(term);
  }
  return known.emplace(compute(term));
}

Number Frame::compute(int id) {
  const Spec& spec = context_->spec;
  const Term& term = spec.terms[id];
  switch (term.kind) {
    case Term::Kind::Load: return load(term.source);
    case Term::Kind::Position: return {term.dtype, convert(position(term.source), term.dtype)};
    case Term::Kind::Constant: return context_->constant(id);
    case Term::Kind::Cast: return cast(value(term.operands[0]), term.dtype);
    case Term::Kind::Imaginary: return {term.dtype, value(term.operands[0]).im};
    case Term::Kind::Reinterpret: {
      const Number& x = value(term.operands[0]);
      const Value bits = bitcast(ir::to_memory(x.re, x.dtype), ir::memory_type(term.dtype));
      return {term.dtype, ir::from_memory(bits, term.dtype)};
    }
    case Term::Kind::Locate: {
      const Value index = value(term.operands[0]).re;
      const Value extent = value(term.operands[1]).re;
      return {term.dtype, locate(index, extent, value(term.operands[2]).re)};
    }
    case Term::Kind::Gather: return gather(term.source, value(term.operands[0]).re);
    case Term::Kind::Search: return search(term);
    case Term::Kind::Check: return value(term.operands[0]);
    case Term::Kind::Call: return spec.wide_position(term) < 0 ? call(term) : pick_neighbour(term);
    case Term::Kind::Reduce:
      if (term.source == kReducedLoop) {
        reduce_serially(kReducedLoop, context_->traversals()[context_->phase(id) - 1].reductions);
      } else {
        reduce_serially(term.source, std::span(&id, 1));
      }
      return value(id);
    default: {
      std::vector<Number> operands;
      for (int i = 0; i < arity(term.op); ++i) operands.push_back(value(term.operands[i]));
      return ir::apply(term.op, operands);
    }
  }
}

Number Frame::call(const Term& term) {
  std::vector<Value> arguments;
  for (const int operand : term.operands) {
    if (operand < 0) break;
    const Number& number = value(operand);
    for (int i = 0; i < part_count(number.dtype); ++i) arguments.push_back(part(number, i));
  }
  const std::vector<Value> parts = inline_function(
      context_->builder, context_->spec.functions[term.source]->body, arguments, mask());
  return {term.dtype, parts[0], is_complex(term.dtype) ? parts[1] : Value{}};
}

std::vector<Value> Frame::call_wide(const Term& term, Value number) {
  std::vector<Value> arguments{convert(number, DType::Int64)};
  for (const int operand : std::span(term.operands).subspan(1)) {
    if (operand >= 0) arguments.push_back(value(operand).re);
  }
  return inline_function(context_->builder, context_->spec.functions[term.source]->body, arguments,
                         mask());
}

Number Frame::pick_neighbour(const Term& term) {
  const Spec& spec = context_->spec;
  const int pattern = spec.wide_position(term);
  const int width = spec.functions[term.source]->width;
  const int shift = std::countr_zero<unsigned>(width);
  const Value own = position(pattern);
  Value number = own >> shift;
  if (spec.patterns[pattern].packed) {
    // All the points of a pack compute `number` by the same instructions, which the builder shares.
    const int index = with_pack()->point_.pack_index;
    const Value first = context_->size(spec.patterns[pattern].start) + offset(pattern, true);
    number = (first >> shift) + (index >> shift);
    if (width <= context_->schedule.pack)
      return {term.dtype, call_wide(term, number)[index % width]};
  }
  const std::vector<Value> values = call_wide(term, number);
  Value result = values[0];
  for (int i = 1; i < width; ++i) result = select((own & (width - 1)) == i, values[i], result);
  return {term.dtype, result};
}

void Frame::prepare(std::span<const int> roots) {
  const std::vector<Term>& terms = context_->spec.terms;
  std::vector<bool> needed(terms.size());
  for (const int root : roots) needed[root] = true;
  for (int id = static_cast<int>(terms.size()) - 1; id >= 0; --id) {
    if (!needed[id] || values_[id]) continue;
    if ((context_->loops_of(id) & ~open_) == 0) {
      value(id);
      continue;
    }
    for (const int operand : terms[id].operands) {
      if (operand >= 0) needed[operand] = true;
    }
  }
}

void Frame::traverse(int loop, const Visit& visit) {
  const auto frame_at = [&](Value position) {
    return Frame(*context_, this, loop, {context_->unflatten(loop, position), position});
  };
  const Size& total = context_->spec.loops[loop].total;
  if (total.known()) {
    std::vector<Frame> frames;
    frames.reserve(total.constant);
    for (int i = 0; i < total.constant; ++i) frames.push_back(frame_at(context_->index(i)));
    visit(frames);
    return;
  }
  context_->builder.loop(context_->index(0), context_->size(total), [&](Value position) {
    Frame frame = frame_at(position);
    visit(std::span(&frame, 1));
  });
}

void Frame::reduce_serially(int loop, std::span<const int> terms) {
  std::vector<int> roots;
  for (const int term : terms) roots.push_back(context_->spec.terms[term].operands[0]);
  prepare(roots);
  if (context_->spec.loops[loop].total.known()) {
    traverse(loop, [&](std::span<Frame> frames) {
      for (const int term : terms) set(term, Reducer(*context_, term).finish(reduce(frames, term)));
    });
    return;
  }
  std::vector<Accumulator> sums;
  for (const int term : terms) sums.emplace_back(*context_, term);
  traverse(loop, [&](std::span<Frame> frames) {
    for (std::size_t i = 0; i < terms.size(); ++i) sums[i].add(reduce(frames, terms[i]));
  });
  for (std::size_t i = 0; i < terms.size(); ++i)
    set(terms[i], sums[i].reducer().finish(sums[i].read()));
}

State Frame::reduce(std::span<Frame> frames, int term) {
  Context& context = *frames[0].context_;
  std::vector<Sample> samples;
  for (Frame& frame : frames) {
    samples.push_back({frame.value(context.spec.terms[term].operands[0]), frame.point_.position,
                       frame.point_.mask});
  }
  return Reducer(context, term).of(samples);
}

void Frame::complete(std::span<Frame> frames) {
  const Context& context = *frames[0].context_;
  const bool stores_elements =
      !context.traversals().empty() && !context.traversals().back().outputs.empty();
  for (Frame& frame : frames.first(stores_elements ? frames.size() : 0)) {
    // The results come first: their loops may load what the stores overwrite.
    for (const Output& output : context.results()) frame.value(output.term);
    const Context::Traversal& last = context.traversals().back();
    frame.prepare(last.roots);
    frame.traverse(kReducedLoop, [&](std::span<Frame> elements) { store(elements, last.outputs); });
  }
  store(frames, context.results());
}

void add_pack(std::vector<Frame>& frames, Context& context, Frame* parent, int loop, Value first,
              Value end) {
  const Schedule& schedule = context.schedule;
  const std::vector<Value> start = context.unflatten(loop, first);
  for (int i = 0; i < schedule.pack; ++i) {
    Point point{.coordinates = start,
                .position = first + i,
                .mask = (schedule.ragged ? first + i : first) < end,
                .pack_start = start,
                .pack_index = i,
                .pack_mask = (schedule.ragged ? first + (schedule.pack - 1) : first) < end};
    if (schedule.ragged) {
      point.coordinates = context.unflatten(loop, point.position);
    } else {
      point.coordinates.back() = start.back() + i;
    }
    frames.emplace_back(context, parent, loop, std::move(point));
  }
}

}  // namespace striate::fusion
