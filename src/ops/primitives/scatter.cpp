// Indexed stores and updates, with the effect of doing them in order. Where order cannot matter
// they run at once. Otherwise a CPU takes them in turn, and a GPU first sorts them by their target.

#include <bit>

#include "ops/indexing/indexing.h"
#include "ops/primitives/primitives.h"
#include "ops/primitives/runs.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/views.h"

namespace striate::primitives {
namespace {

/// A GPU does this many writes in turn faster than it sorts them.
constexpr std::int64_t kFewWrites = 128;

std::optional<ir::AtomicKind> atomic_form(const Scatter& job) {
  const DType dtype = job.slice.dtype();
  if (!job.op || !is_integer(dtype) || itemsize(dtype) < 4 || job.types[0] != dtype) return {};
  if (itemsize(dtype) == 8 && !job.slice.device().info().has("atomic64")) return {};
  switch (*job.op) {
    case Op::Add: return ir::AtomicKind::Add;
    case Op::Minimum: return ir::AtomicKind::Min;
    case Op::Maximum: return ir::AtomicKind::Max;
    case Op::BitwiseAnd: return ir::AtomicKind::And;
    case Op::BitwiseOr: return ir::AtomicKind::Or;
    case Op::BitwiseXor: return ir::AtomicKind::Xor;
    default: return {};
  }
}

class Scatterer {
 public:
  explicit Scatterer(Scatter& job)
      : job_(job), writes_(job.offsets.size()), width_(job.slice.size()) {
    launch_.arrays = {job.slice, job.offsets, job.values, job.guard};
    launch_.words = {writes_, width_, job.values.layout()->strides()[0], job.lowest};
    for (int axis = 0; axis < job.slice.ndim(); ++axis) {
      if (job.slice.shape()[axis] == 1) continue;
      ++rank_;
      launch_.words.push_back(job.slice.shape()[axis]);
      launch_.words.push_back(job.slice.layout()->strides()[axis]);
      launch_.words.push_back(job.values.layout()->strides()[axis + 1]);
    }
    launch_.variant = {job.op ? static_cast<int>(*job.op) : -1, static_cast<int>(job.types[0]),
                       static_cast<int>(job.types[1])};
    launch_.count = writes_ * width_;
    launch_.grain = 4096;
    launch_.guarded = job.guard.has_value();
  }

  void at_once(std::optional<ir::AtomicKind> atomic) {
    launch_.name = atomic ? "scatter_atomically" : "scatter";
    for_each_element([&](KernelWriter& writer, const Place& place, Value mask) {
      const Value to = place.target + writer.array(kOffsets).load(place.write, mask).re;
      const Number value = value_at(writer, place, place.write, mask);
      const Buffer target = writer.array(kTarget);
      if (!atomic) return update(writer, to, value, mask);
      writer.builder.atomic(*atomic, target.id, to, cast(value, target.dtype).re, mask);
    });
  }

  void in_turn() {
    launch_.name = "scatter_in_turn";
    launch_.form = width_ == 1 ? Form::Few : Form::Items;
    launch_.count = width_;
    launch_.grain = 256;
    for_each_element([&](KernelWriter& writer, const Place& place, Value mask) {
      writer.builder.loop(writer.integer(0), writer.word(kWrites), [&](Value write) {
        update(writer, place.target + writer.array(kOffsets).load(write).re,
               value_at(writer, place, write, mask), mask);
      });
    });
  }

  void by_target() {
    const auto bits = static_cast<int>(std::bit_width<std::uint64_t>(job_.highest - job_.lowest));
    const Array& values = job_.values;
    const int size = itemsize(values.dtype());
    SortOptions options{.bits = bits};
    if (job_.op && width_ == 1 && size >= 4 && !is_complex(values.dtype()))
      options.payload = reshape(ravel(values), {1, writes_});
    options.positions = !options.payload;
    // With no other handles, the offsets are never stored, and the sort frees the keys after its
    // first pass.
    launch_.arrays[kOffsets].reset();
    job_.offsets =
        astype(job_.offsets - job_.lowest, bits <= 32 ? DType::UInt32 : DType::UInt64)(newaxis);
    const bool carries_values = options.payload.has_value();
    const Sorted sorted = sort(std::move(job_.offsets), std::move(options));
    launch_.arrays[kOffsets] = sorted.keys;
    if (!job_.op) return last_of_each_run(*sorted.carried);
    const Array rows =
        carries_values
            ? *sorted.carried
            : ops::take_trusted(values,
                                reshape(*sorted.carried, ops::along(0, writes_, values.ndim())), 0);
    fold_each_run(reshape(ravel(rows), {writes_, width_}));
  }

 private:
  enum ArrayNumber : std::uint8_t { kTarget, kOffsets, kValues, kGuard, kOrder };
  enum WordNumber : std::uint8_t { kWrites, kWidth, kValueStride, kLowest, kAxes };

  /// One element of one write, and its offsets within the slice and the value.
  struct Place {
    Value write, column, target, value;
  };

  void for_each_element(const std::function<void(KernelWriter&, const Place&, Value)>& body) {
    run(launch_, [&](KernelWriter& writer) {
      writer.each([&](Value item, Value mask) {
        const Value zero = writer.integer(0);
        const Value write = rank_ == 0 ? item : item / writer.word(kWidth);
        Place place{write, rank_ == 0 ? zero : item - write * writer.word(kWidth), zero, zero};
        Value rest = place.column;
        for (int axis = rank_ - 1; axis >= 0; --axis) {
          const int word = kAxes + 3 * axis;
          const Value outer = axis == 0 ? zero : rest / writer.word(word);
          const Value coordinate = rest - outer * writer.word(word);
          place.target = place.target + coordinate * writer.word(word + 1);
          place.value = place.value + coordinate * writer.word(word + 2);
          rest = outer;
        }
        const Buffer guard = writer.array(kGuard);
        if (!guard) return body(writer, place, mask);
        writer.builder.when(guard.load(zero).re, [&] { body(writer, place, mask); });
      });
    });
  }

  static Number value_at(KernelWriter& writer, const Place& place, Value write, Value mask) {
    return writer.array(kValues).load(write * writer.word(kValueStride) + place.value, mask);
  }

  Number joined(const Number& old, const Number& value) const {
    const std::array operands{cast(old, job_.types[0]), cast(value, job_.types[1])};
    return cast(ir::apply(*job_.op, std::span(operands).first(arity(*job_.op))), old.dtype);
  }

  void update(KernelWriter& writer, Value to, const Number& value, Value mask) const {
    const Buffer target = writer.array(kTarget);
    target.store(to, job_.op ? joined(target.load(to, mask), value) : value, mask);
  }

  /// The run of sorted writes that share a given write's target.
  struct Run {
    Run(KernelWriter& writer, const Place& place, Value mask)
        : writer(writer),
          key(writer.array(kOffsets).load(place.write, mask).re),
          to(place.target + writer.word(kLowest) + convert(key, DType::Int64)) {}

    Value covers(Value write, Value mask) const {
      const Value exists = mask & (write >= 0) & (write < writer.word(kWrites));
      return exists & (writer.array(kOffsets).load(write, exists).re == key);
    }

    KernelWriter& writer;
    Value key, to;
  };

  void last_of_each_run(const Array& order) {
    launch_.name = "scatter_last";
    launch_.arrays.emplace_back(order);
    for_each_element([&](KernelWriter& writer, const Place& place, Value mask) {
      const Run run(writer, place, mask);
      const Value last = mask & ~run.covers(place.write + 1, mask);
      const Value write = writer.array(kOrder).load(place.write, last).re;
      update(writer, run.to, value_at(writer, place, write, last), last);
    });
  }

  void fold_each_run(const Array& rows) {
    launch_.name = "scatter_runs";
    launch_.arrays[kValues].reset();
    const DType dtype = job_.slice.dtype();
    Runs runs(rows, job_.types[1], job_.types == std::array{dtype, dtype} ? job_.op : std::nullopt);
    runs.add_to(launch_);
    for_each_element([&](KernelWriter& writer, const Place& place, Value mask) {
      const Run run(writer, place, mask);
      const Value first = mask & ~run.covers(place.write - 1, mask);
      const Buffer target = writer.array(kTarget);
      const Number total = runs.fold(
          writer, target.load(run.to, first), place.write, place.column, writer.word(kWidth), first,
          [&](Value write, Value on) { return run.covers(write, on); },
          [&](const Number& old, const Number& value) { return joined(old, value); });
      target.store(run.to, total, first);
    });
  }

  Scatter& job_;
  std::int64_t writes_;
  std::int64_t width_;
  int rank_ = 0;
  Launch launch_{};
};

}  // namespace

void scatter(Scatter job) {
  Scatterer scatterer(job);
  const bool alike = !job.op && job.values.layout()->strides()[0] == 0;
  if (job.distinct || alike || job.offsets.size() == 1) return scatterer.at_once({});
  if (!target_of(job.slice).simt) return scatterer.in_turn();
  if (const std::optional<ir::AtomicKind> atomic = atomic_form(job))
    return scatterer.at_once(atomic);
  job.offsets.size() <= kFewWrites ? scatterer.in_turn() : scatterer.by_target();
}

}  // namespace striate::primitives
