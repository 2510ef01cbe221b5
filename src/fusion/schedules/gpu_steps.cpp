// The kernel that runs a list of steps: a loop that branches on each step's form.

#include <map>

#include "fusion/schedules/frame.h"
#include "fusion/steps.h"
#include "fusion/strategy.h"

namespace striate::fusion {
namespace {

constexpr int kItems = kLargestTeam;
constexpr int kStepWords = sizeof(Step) / sizeof(std::uint64_t);
/// Elements that an item loads together, in a long step of a cheap operation.
constexpr int kBatch = 4;

int buffer_for(DType dtype) {
  return static_cast<int>(std::ranges::find(kStepBuffers, ir::memory_type(dtype)) -
                          kStepBuffers.begin());
}

Value low_half(Value word) { return convert(word, DType::Int32); }
Value high_half(Value word) { return convert(word >> 32, DType::Int32); }

/// One operand of the current step.
struct Place {
  StepForm::Operand form;
  Value first;
  Value second;

  Value index(Value row, Value column, Value further = {}) const {
    Value offset = column * low_half(second);
    if (row.present()) offset = offset + row * high_half(second);
    offset = convert(offset, DType::Int64);
    if (further.present()) offset = offset + further;
    return bitcast(first, DType::Int64) + offset * part_count(form.dtype);
  }

  Number load(Value at, Value mask) const {
    Number number{form.dtype, {}};
    for (int i = 0; i < part_count(form.dtype); ++i) {
      part(number, i) =
          ir::from_memory(at.builder->load(buffer_for(form.dtype), at + i, mask), form.dtype);
    }
    return number;
  }

  void store(Value at, const Number& number, Value mask) const {
    const Number stored = cast(number, form.dtype);
    for (int i = 0; i < part_count(form.dtype); ++i)
      at.builder->store(buffer_for(form.dtype), at + i, ir::to_memory(part(stored, i), form.dtype),
                        mask);
  }

  /// An input's value, as the operation takes it.
  Number read(Value row, Value column, Value mask = {}) const {
    if (form.kind != Input::Kind::Constant) return cast(load(index(row, column), mask), form.type);
    Number number{form.dtype, {}};
    const DType staged = staged_type(form.dtype);
    for (int i = 0; i < part_count(form.dtype); ++i) {
      const Value bits = convert(i == 0 ? first : second, unsigned_type(itemsize(staged)));
      part(number, i) = convert(bitcast(bits, staged), ir::register_type(form.dtype));
    }
    return cast(number, form.type);
  }
};

class StepKernel {
 public:
  explicit StepKernel(std::span<const StepForm> forms)
      : forms_(forms), builder_("striate_small_steps", kItems) {
    builder_.kernel().aliased = true;
    for (const DType type : kStepBuffers) builder_.buffer(type);
    list_ = builder_.local_buffer(DType::UInt64, std::int64_t{kMostSteps} * kStepWords);
    item_ = builder_.item_id(DType::Int32);
  }

  ir::Kernel emit() && {
    const Value words = builder_.argument(DType::Int32) * kStepWords;
    fetch_list(words);
    builder_.loop(words.like(0), words, words.like(kStepWords), [&](Value start) {
      builder_.barrier();
      start_ = start;
      const Value head = word(0);
      count_ = high_half(head);
      dispatch(low_half(head), 0, static_cast<int>(forms_.size()));
    });
    return std::move(builder_).finish();
  }

 private:
  /// Copies the list from the host's memory. That is slow to reach, so all the loads are issued
  /// together.
  void fetch_list(Value words) {
    std::vector<std::pair<Value, Value>> loaded;
    for (int first = 0; first < kMostSteps * kStepWords; first += kItems) {
      const Value at = item_ + first;
      loaded.emplace_back(at, builder_.load(buffer_for(DType::UInt64), at, at < words));
    }
    for (const auto& [at, value] : loaded) builder_.store(list_, at, value, at < words);
  }

  Value word(int number) { return builder_.load(list_, start_ + number); }

  void dispatch(Value form, int first, int end) {
    if (end - first == 1) {
      const StepForm& own = forms_[first];
      // Most steps have work for few items.
      return own.kind == Node::Kind::Reduce ? reduce(own)
                                            : for_items(item_ < count_, [&] { map(own); });
    }
    const int middle = (first + end) / 2;
    builder_.when(form < middle, [&] { dispatch(form, first, middle); });
    builder_.when(form >= middle, [&] { dispatch(form, middle, end); });
  }

  /// The output, and then the inputs.
  std::vector<Place> places(const StepForm& form) {
    constexpr int kFirst = offsetof(Step, operands) / sizeof(std::uint64_t);
    std::vector<Place> all{{{Input::Kind::View, form.output}, word(kFirst), word(kFirst + 1)}};
    for (const StepForm::Operand& input : form.inputs) {
      if (input.kind == Input::Kind::None) break;
      const int at = kFirst + 2 * static_cast<int>(all.size());
      all.push_back({input, word(at), word(at + 1)});
    }
    return all;
  }

  static Number compute(const StepForm& form, std::span<const Place> inputs, Value row,
                        Value column, Value mask) {
    if (form.kind == Node::Kind::Gather)
      return inputs[1].load(inputs[1].index(row, column, inputs[0].read(row, column, mask).re),
                            mask);
    std::vector<Number> x;
    for (const Place& input : inputs) x.push_back(input.read(row, column, mask));
    if (form.kind == Node::Kind::Locate) return {form.result, locate(x[0].re, x[1].re, x[2].re)};
    const bool applies =
        form.kind == Node::Kind::Reduce ? x.size() > 1 : form.kind == Node::Kind::Apply;
    return applies ? ir::apply(form.op, x) : x[0];
  }

  /// Runs `body` for the items in `mask`. Other items may run it too, so it must be harmless for
  /// them.
  void for_items(Value mask, const std::function<void()>& body) {
    builder_.when(builder_.any(mask), body);
  }

  void map(const StepForm& form) {
    const std::vector<Place> all = places(form);
    const Place& output = all[0];
    const std::span inputs = std::span(all).subspan(1);
    const Value columns = low_half(word(1));
    const auto visit = [&](Value first, int count, Value mask) {
      const std::vector<Value> rows = rows_of(first, count, columns);
      std::vector<std::pair<Value, Number>> results;
      for (int i = 0; i < count; ++i) {
        const Value row = rows[i];
        const Value column = first + i * kItems - row * columns;
        results.emplace_back(output.index(row, column), compute(form, inputs, row, column, mask));
      }
      for (const auto& [at, value] : results) {
        form.kind == Node::Kind::Check ? check(inputs, output, at, value, mask)
                                       : output.store(at, value, mask);
      }
    };
    Value batched = count_.like(0);
    if (cost(term_kind({.kind = form.kind}), form.op, form.result) == 1) {
      batched = count_ & -(kBatch * kItems);
      builder_.loop(count_.like(0), batched, count_.like(kBatch * kItems),
                    [&](Value first) { visit(first + item_, kBatch, {}); });
    }
    builder_.loop(batched, count_, count_.like(kItems), [&](Value first) {
      const Value mask = first + item_ < count_;
      for_items(mask, [&] { visit(first + item_, 1, mask); });
    });
  }

  /// The rows of an item's next `count` elements. A step with one row skips the division.
  std::vector<Value> rows_of(Value first, int count, Value columns) {
    std::vector<Value> rows(count);
    for (Value& row : rows) row = builder_.variable(first.like(0));
    builder_.when(count_ > columns, [&] {
      for (int i = 0; i < count; ++i) {
        const Value element = bitcast(first + i * kItems, DType::UInt32);
        builder_.assign(rows[i], bitcast(element / bitcast(columns, DType::UInt32), DType::Int32));
      }
    });
    for (Value& row : rows) row = builder_.read(row);
    return rows;
  }

  static void check(std::span<const Place> inputs, const Place& slot, Value at, const Number& x,
                    Value mask) {
    const auto constant = [&](int number) { return inputs[number].read({}, {}); };
    const Value fails = both(mask, (x.re < constant(1).re) | (x.re >= constant(2).re));
    slot.store(at, x, fails);
    slot.store(at + 1, constant(3), fails);
  }

  /// Combines elements in the same order as `choose_strategy`'s serial and row reductions.
  void reduce(const StepForm& form) {
    const std::vector<Place> all = places(form);
    const DType input = all.size() > 2 ? form.result : form.inputs[0].type;
    const Reducer reducer(builder_, form.reduction, input, form.result, DType::Int32);
    const Accumulator total(reducer);
    const auto sample = [&](Value position) {
      const Value mask = position < count_;
      return Sample{compute(form, std::span(all).subspan(1), {}, position, mask), position, mask};
    };
    const Value leader = item_ == 0;
    for_items(leader & (count_ <= kSerialLength), [&] { reduce_alone(total, sample); });
    builder_.when(count_ > kSerialLength, [&] { reduce_together(total, sample); });
    for_items(leader,
              [&] { all[0].store(all[0].index({}, item_), reducer.finish(total.read()), leader); });
  }

  using Sampler = std::function<Sample(Value position)>;

  void reduce_alone(const Accumulator& total, const Sampler& sample) {
    builder_.loop(count_.like(0), count_, count_.like(kUnrolled), [&](Value first) {
      std::vector<Sample> samples;
      for (int i = 0; i < kUnrolled; ++i) {
        samples.push_back(sample(first + i));
        samples.back().mask = {};
      }
      for (int i = 0; i < kUnrolled; ++i) {
        builder_.when((count_ > kUnrolled) & (first + i < count_),
                      [&] { total.add(total.reducer().of(std::span(samples).subspan(i, 1))); });
        if (i == 0) continue;
        builder_.when(count_ == i + 1,
                      [&] { total.set(total.reducer().of(std::span(samples).first(i + 1))); });
      }
    });
  }

  void reduce_together(const Accumulator& total, const Sampler& sample) {
    const Value team = low_half(word(1));
    for_items(item_ < max(team, ir::kSubGroupSize), [&] {
      const Value batch = team * kRowBatch;
      builder_.loop(count_.like(0), count_, batch, [&](Value first) {
        std::vector<Sample> samples;
        for (int i = 0; i < kRowBatch; ++i) {
          const Value pack = item_ + team * (i / kRowPack);  // NOLINT(*-integer-division)
          samples.push_back(sample(first + pack * kRowPack + i % kRowPack));
        }
        const State next = total.reducer().of(samples);
        builder_.when(count_ <= batch, [&] { total.set(next); });
        builder_.when(count_ > batch, [&] { total.add(next); });
      });
      merge_lanes(total, min(team, ir::kSubGroupSize));
    });
    builder_.when(team > ir::kSubGroupSize, [&] {
      State state = total.read();
      const auto each_part = [&](const auto& visit) {
        for (int k = 0; k < std::ssize(state); ++k) visit(state[k], board(k, state[k].type()));
      };
      each_part([&](Value part, int buffer) {
        builder_.store(buffer, item_ / ir::kSubGroupSize, part, item_ % ir::kSubGroupSize == 0);
      });
      builder_.barrier();
      for_items(item_ < ir::kSubGroupSize, [&] {
        each_part([&](Value& part, int buffer) { part = builder_.load(buffer, item_ % kBoard); });
        total.set(state);
        merge_lanes(total, team / ir::kSubGroupSize);
      });
    });
  }

  /// Merges the states of a sub-group's first `count` members, and leaves the result in the first.
  void merge_lanes(const Accumulator& total, Value count) {
    for (int distance = 1; distance < ir::kSubGroupSize; distance *= 2) {
      builder_.when(count > distance, [&] {
        const State own = total.read();
        State other;
        for (const Value part : own) other.push_back(builder_.shuffle_xor(part, distance));
        total.set(total.reducer().merge(own, other, false));
      });
    }
  }

  /// Local memory for one part of each sub-group's state.
  int board(int part, DType type) {
    const auto [entry, fresh] = boards_.try_emplace({part, type});
    if (fresh) entry->second = builder_.local_buffer(type, kBoard);
    return entry->second;
  }
  static constexpr int kBoard = kItems / ir::kSubGroupSize;

  std::span<const StepForm> forms_;
  ir::Builder builder_;
  std::map<std::pair<int, DType>, int> boards_;
  int list_;
  Value item_;
  /// The current step's first word, and its number of elements.
  Value start_;
  Value count_;
};

}  // namespace

ir::Kernel generate(std::span<const StepForm> forms) { return StepKernel(forms).emit(); }

}  // namespace striate::fusion
