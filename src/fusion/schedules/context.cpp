#include "fusion/schedules/context.h"

#include <bit>

#include "fusion/schedules/reducer.h"
#include "fusion/strategy.h"

namespace striate::fusion {
namespace {

std::string kernel_name(const Spec& spec) {
  std::string name = "striate_" + std::string(spec.describe());
  std::replace(name.begin(), name.end(), ' ', '_');
  return name;
}

}  // namespace

ir::Kernel generate(const Spec& spec) {
  const bool simt = spec.schedule.simt;
  Context context(spec);
  switch (spec.schedule.kind) {
    case Schedule::Kind::Map: (simt ? emit_gpu_map : emit_cpu_map)(context); break;
    case Schedule::Kind::Tiled: (simt ? emit_gpu_tiled : emit_cpu_tiled)(context); break;
    case Schedule::Kind::Row: (simt ? emit_gpu_reduction : emit_cpu_row)(context); break;
    case Schedule::Kind::Column: (simt ? emit_gpu_reduction : emit_cpu_column)(context); break;
    case Schedule::Kind::Combine: (simt ? emit_gpu_reduction : emit_cpu_combine)(context); break;
  }
  return std::move(context.builder).finish();
}

Context::Context(const Spec& spec)
    : spec(spec), schedule(spec.schedule), builder(kernel_name(spec), schedule.group_size) {
  for (const DType type : spec.buffers) builder.buffer(type);
  for (std::uint32_t rest = schedule.streamed; rest != 0; rest &= rest - 1)
    builder.kernel().buffers[std::countr_zero(rest)].streamed = true;
  for (int i = 0; i < spec.size_count; ++i) sizes_.push_back(builder.argument(schedule.index_type));
  for (const Term& term : spec.terms) {
    Number& number = constants_.emplace_back(Number{term.dtype, {}});
    if (term.kind != Term::Kind::Constant) continue;
    for (int i = 0; i < part_count(term.dtype); ++i) {
      part(number, i) =
          convert(builder.argument(staged_type(term.dtype)), ir::register_type(term.dtype));
    }
  }
  analyse_terms();
  plan_traversals();
}

void Context::analyse_terms() {
  phases_ = phases(spec.terms);
  int next_buffer = 0;
  for (const Pattern& pattern : spec.patterns)
    next_buffer = std::max(next_buffer, pattern.buffer + 1);
  for (int id = 0; id < std::ssize(spec.terms); ++id) {
    const Term& term = spec.terms[id];
    std::uint64_t loops = 0;
    for (const int operand : term.operands) loops |= operand >= 0 ? loops_[operand] : 0;
    for (int loop = 0; term.has_access() && loop < std::ssize(spec.loops); ++loop) {
      if (spec.moves(term.source, loop)) loops |= axis_bit(loop);
    }
    if (term.kind == Term::Kind::Reduce) loops &= ~axis_bit(term.source);
    loops_.push_back(loops);
    state_buffers_.push_back(next_buffer);
    if (spec.is_outer_reduction(id)) next_buffer += static_cast<int>(state_types(spec, id).size());
  }
}

void Context::plan_traversals() {
  const auto traversal = [&](int number) -> Traversal& {
    traversals_.resize(std::max<std::size_t>(traversals_.size(), number + 1));
    return traversals_[number];
  };
  for (int id = 0; id < std::ssize(spec.terms); ++id) {
    if (!spec.is_outer_reduction(id)) continue;
    traversal(phases_[id] - 1).reductions.push_back(id);
    traversal(phases_[id] - 1).roots.push_back(spec.terms[id].operands[0]);
  }
  std::vector<Output> along;
  for (const Output& output : spec.outputs) {
    const bool moves = spec.terms[output.term].kind == Term::Kind::Check
                           ? contains(loops_[output.term], kReducedLoop)
                           : spec.moves(output.access, kReducedLoop);
    (moves ? along : results_).push_back(output);
    if (moves) traversal(phases_[output.term]);
  }
  // Stores wait for the last traversal, since they may overwrite what the others load.
  for (const Output& output : along) {
    traversals_.back().outputs.push_back(output);
    traversals_.back().roots.push_back(output.term);
  }
}

Value Context::index(std::int64_t constant) {
  return builder.constant_bits(schedule.index_type, static_cast<std::uint64_t>(constant));
}

Value Context::size(const Size& size) {
  return size.known() ? index(size.constant) : sizes_[size.word];
}

std::vector<Value> Context::unflatten(int first, int count, Value flat) {
  // Unsigned division is the quicker one.
  const DType type = unsigned_type(itemsize(schedule.index_type));
  std::vector<Value> coordinates(count);
  for (int i = count - 1; i > 0; --i) {
    const Value length = extent(first + i);
    const Value outer = convert(convert(flat, type) / convert(length, type), schedule.index_type);
    coordinates[i] = flat - outer * length;
    flat = outer;
  }
  if (count > 0) coordinates[0] = flat;
  return coordinates;
}

Context::Range Context::part_range(Value part) {
  if (!schedule.split) return {index(0), total(kReducedLoop)};
  const Value begin = part * size(schedule.span);
  return {begin, min(begin + size(schedule.span), total(kReducedLoop))};
}

Stage::Stage(ir::Builder& builder, DType dtype, std::int64_t size)
    : builder_(&builder), dtype_(dtype), buffer_(builder.local_buffer(staged_type(dtype), size)) {
  if (is_complex(dtype)) builder.local_buffer(staged_type(dtype), size);
}

void Stage::write(Value index, const Number& number, Value lane, int stride) const {
  for (int i = 0; i < part_count(dtype_); ++i) {
    const Value value = convert(part(number, i), staged_type(dtype_));
    if (lane.present()) {
      builder_->store_lanes(buffer(i), index, index.like(stride), value);
    } else {
      builder_->store(buffer(i), index, value);
    }
  }
}

Number Stage::read(Value index, Value lane, int stride) const {
  Number number{dtype_, {}};
  for (int i = 0; i < part_count(dtype_); ++i) {
    const Value value = lane.present()
                            ? builder_->load_lanes(buffer(i), index, index.like(stride), lane)
                            : builder_->load(buffer(i), index);
    part(number, i) = convert(value, ir::register_type(dtype_));
  }
  return number;
}

}  // namespace striate::fusion
