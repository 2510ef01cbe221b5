#pragma once

#include <vector>

#include "fusion/spec.h"
#include "ir/scalar/number.h"

namespace striate::fusion {

using ir::Number;
using ir::Value;

/// A kernel under construction: its builder, its declared arguments, and facts about its terms. The
/// spec must outlive it.
class Context {
 public:
  explicit Context(const Spec& spec);

  const Spec& spec;
  const Schedule& schedule;
  ir::Builder builder;

  Value index(std::int64_t constant);
  Value size(const Size& size);
  Value extent(int axis) { return size(spec.extents[axis]); }
  Value total(int loop) { return size(spec.loops[loop].total); }
  Value group() { return builder.group_id(schedule.index_type); }
  Value item() { return builder.item_id(schedule.index_type); }
  const Number& constant(int term) const { return constants_[term]; }

  /// The coordinates, on `count` axes from `first`, of the element numbered `flat`.
  std::vector<Value> unflatten(int first, int count, Value flat);
  std::vector<Value> unflatten(int loop, Value flat) {
    return unflatten(spec.loops[loop].first, spec.loops[loop].count, flat);
  }

  /// The loops that a term varies with, as a bit for each.
  std::uint64_t loops_of(int term) const { return loops_[term]; }
  int phase(int term) const { return phases_[term]; }

  /// One pass over a loop. The last pass over the reduced axes also stores the outputs that run
  /// along those axes.
  struct Traversal {
    std::vector<int> reductions;
    std::vector<Output> outputs;
    /// The terms that the pass evaluates at each element.
    std::vector<int> roots;
  };
  const std::vector<Traversal>& traversals() const { return traversals_; }
  /// The outputs that have one element for each result.
  const std::vector<Output>& results() const { return results_; }
  /// The first scratch buffer of a split reduction's state.
  int state_buffer(int term) const { return state_buffers_[term]; }

  /// The reduced elements from `begin` to `end` belong to one part of a split.
  struct Range {
    Value begin, end;
  };
  Range part_range(Value part);

 private:
  void analyse_terms();
  void plan_traversals();

  std::vector<Value> sizes_;
  std::vector<Number> constants_;
  std::vector<std::uint64_t> loops_;
  std::vector<int> phases_;
  std::vector<int> state_buffers_;
  std::vector<Traversal> traversals_;
  std::vector<Output> results_;
};

using striate::ceil_div;
inline Value ceil_div(Value a, Value b) { return (a + b - 1) / b; }

/// A staging buffer: an array of numbers in a group's local memory.
class Stage {
 public:
  Stage(ir::Builder& builder, DType dtype, std::int64_t size);

  /// With a `lane`, these move one element for each lane, `stride` apart.
  void write(Value index, const Number& number, Value lane = {}, int stride = 1) const;
  Number read(Value index, Value lane = {}, int stride = 1) const;
  int buffer(int part) const { return buffer_ + part; }

 private:
  ir::Builder* builder_;
  DType dtype_;
  int buffer_;
};

/// The type in which a part of a number is kept outside registers, between instructions.
constexpr DType staged_type(DType dtype) {
  return dtype == DType::Bool ? DType::UInt8 : ir::register_type(dtype);
}

using ir::part;
using ir::part_count;

// The schedules. Each fills in the body of the context's kernel.
void emit_cpu_map(Context& context);
void emit_cpu_tiled(Context& context);
void emit_cpu_row(Context& context);
void emit_cpu_row_sums(Context& context);
void emit_cpu_column(Context& context);
void emit_cpu_combine(Context& context);
void emit_gpu_map(Context& context);
void emit_gpu_tiled(Context& context);
void emit_gpu_reduction(Context& context);

}  // namespace striate::fusion
