// The IR has no jumps, so an item stops and resumes by skipping. Its variable `place` is 0 while it
// runs, the number of a stop while it skips ahead to that stop, and the negative of that number
// while it skips to the end. A group that runs as one has such a variable too.

#include <algorithm>
#include <string_view>
#include <utility>

#include "ir/builder.h"
#include "ir/passes/stops.h"

namespace striate::ir {
namespace {

using Part = Stops::Part;

/// An item lets the others run after this many turns of a wait, even if its polls keep changing.
constexpr int kMostTurns = 1024;
/// The place of an item that has got through a passage before the others.
constexpr int kThrough = INT32_MAX;
constexpr std::string_view kStatusLabel = "the statuses of the items";

class Rewriter {
 public:
  Rewriter(const Kernel& source, const Waits& waits, const Stops& stops)
      : source_(source),
        waits_(waits),
        stops_(stops),
        target_(source.name, source.group_size),
        values_(source.instructions.size()) {}

  Kernel rewrite() && {
    declare();
    stops_.by_group ? emit_by_group() : emit_by_item();
    return std::move(target_).release();
  }

 private:
  struct Kept {
    int buffer;
    Value variable = {};
  };

  Value integer(int value) { return target_.constant(DType::Int32, value); }
  Value status(Status value) { return integer(static_cast<int>(value)); }
  Value is_running() { return target_.read(place_) == 0; }
  Value load(int buffer) { return target_.load(buffer, integer(0)); }
  void store(int buffer, Value value) {
    target_.store(buffer, integer(0), convert(value, target_.kernel().buffers[buffer].type));
  }

  /// Adds a buffer of one element, which the group shares or each item has for itself.
  int add_buffer(DType type, bool shared) {
    const int buffer = target_.local_buffer(type == DType::Bool ? DType::UInt8 : type, 1);
    target_.kernel().buffers[buffer].per_item = !shared;
    return buffer;
  }

  void declare() {
    Kernel& kernel = target_.kernel();
    kernel = source_;
    kernel.instructions.clear();
    kernel.arguments.clear();
    for (const DType type : source_.arguments) arguments_.push_back(target_.argument(type));
    for (const std::int64_t id : stops_.fixed) copy(static_cast<Id>(id));
    for (const auto& [id, shared] : stops_.kept) kept_[id] = {add_buffer(source_[id].type, shared)};
    // `resume_buffers` finds these two by the label.
    places_ = add_buffer(DType::Int32, stops_.by_group);
    statuses_ = add_buffer(DType::Int32, false);
    kernel.buffers[statuses_].label = kStatusLabel;
  }

  /// Runs `parts` from the saved place, and saves the place and the kept values if they stop.
  void resume(const std::function<void()>& parts) {
    const Value saved = load(places_);
    place_ = target_.variable(saved, target_[saved].varying);
    for (auto& [id, kept] : kept_) {
      const Value zero = target_.constant_bits(source_[id].type, 0);
      kept.variable = target_.variable(zero, !stops_.kept.at(id));
    }
    target_.when(~is_running(), [&] {
      for (const auto& [id, kept] : kept_)
        target_.assign(kept.variable, convert(load(kept.buffer), source_[id].type));
    });
    parts();
    target_.when(~is_running(), [&] {
      store(places_, -target_.read(place_));
      for (const auto& [id, kept] : kept_) store(kept.buffer, target_.read(kept.variable));
    });
  }

  void emit_by_item() {
    target_.when(load(statuses_) < status(Status::AtBarrier), [&] {
      status_ = target_.variable(status(Status::Stalled));
      resume([&] { emit(stops_.parts); });
      store(statuses_, select(is_running(), status(Status::Finished), target_.read(status_)));
    });
  }

  void emit_by_group() {
    item_places_ = add_buffer(DType::Int32, false);
    anyone_waits_ = add_buffer(DType::Bool, true);
    store(anyone_waits_, integer(0));
    target_.barrier();
    resume([&] { emit(stops_.parts); });
    target_.when(is_running(), [&] { store(statuses_, status(Status::Finished)); });
  }

  void emit_passage(const Part& part) {
    const Value resumes = ~is_running();
    const Value saved = select(resumes, load(item_places_), integer(0));
    const Value group_place = std::exchange(place_, target_.variable(saved));
    status_ = target_.variable(select(resumes, status(Status::Stalled), status(Status::Advancing)));
    emit(part.body);
    const Value place = target_.read(std::exchange(place_, group_place));
    store(item_places_, select(place < 0, -place, integer(kThrough)));
    store(statuses_, select(place < 0, target_.read(status_), status(Status::AtBarrier)));
    target_.when(place < 0, [&] { store(anyone_waits_, integer(1)); });
    target_.barrier();
    target_.assign(place_, select(load(anyone_waits_) != 0, integer(-part.first_stop), integer(0)));
  }

  /// The variable that holds a kept value; absent for other values.
  Value variable_of(std::int64_t id) const {
    const auto found = kept_.find(id);
    return found == kept_.end() ? Value{} : found->second.variable;
  }

  Value operand(const Instruction& instruction, int which) {
    const std::int64_t id = instruction.operands[which];
    if (id == kNone) return {};
    const Value variable = variable_of(id);
    if (variable.present() && source_[id].code == Code::Variable) return variable;
    const bool is_near = stretch_ != Stops::kBetween && stops_.homes[id] == stretch_;
    return variable.present() && !is_near ? target_.read(variable) : values_[id];
  }

  void emit(const std::vector<Part>& parts) {
    for (const Part& part : parts) {
      if (part.kind == Part::Kind::Stretch) {
        emit_stretch(part.number);
        continue;
      }
      const Value place = target_.read(place_);
      const Value running = place == 0;
      const Value seeking = (place >= part.first_stop) & (place <= part.last_stop);
      if (part.kind == Part::Kind::Passage) {
        target_.when(seeking | running, [&] { emit_passage(part); });
        continue;
      }
      const Instruction& instruction = source_[part.number];
      if (instruction.code == Code::Exit) {
        target_.exit_if(running & operand(instruction, 0));
      } else if (instruction.code == Code::Barrier) {
        target_.assign(place_, select(seeking, integer(0), place));
        stop(running, part, status(Status::AtBarrier));
      } else if (instruction.code == Code::If) {
        target_.when(seeking | (running & operand(instruction, 0)), [&] { emit(part.body); });
      } else {
        target_.when(seeking | running,
                     [&] { waits_.contains(part.number) ? emit_wait(part) : emit_loop(part); });
      }
    }
  }

  void stop(Value condition, const Part& part, Value reason) {
    target_.assign(place_, select(condition, integer(-part.first_stop), target_.read(place_)));
    target_.assign(status_, select(condition, reason, target_.read(status_)));
  }

  /// A loop that is no stop itself, but has one in its body.
  void emit_loop(const Part& part) {
    const Instruction& loop = source_[part.number];
    const Value counter = variable_of(part.number);
    if (counter.present())
      target_.assign(counter, select(is_running(), operand(loop, 0), target_.read(counter)));
    target_.begin_loop();
    if (counter.present())
      target_.exit_if(is_running() & (target_.read(counter) >= operand(loop, 1)));
    emit(part.body);
    target_.exit_if(~is_running());
    if (counter.present()) target_.assign(counter, target_.read(counter) + operand(loop, 2));
    target_.end();
  }

  /// Emits a loop that may wait, whose stop lies between two turns. A sum of a turn's polls tells
  /// whether they have changed.
  void emit_wait(const Part& part) {
    const Value place = target_.read(place_);
    target_.assign(place_, select(place == part.first_stop, integer(0), place));
    const Value zero = target_.constant(DType::UInt32, 0);
    const Value turns = target_.variable(zero, false);
    const Value last_sum = target_.variable(zero);
    target_.begin_loop();
    const Value sum = sums_[part.number] = target_.variable(zero);
    emit(part.body);
    const Value turn = target_.read(turns);
    const Value same = (turn > 0) & (target_.read(sum) == target_.read(last_sum));
    const Value tired = turn >= kMostTurns;
    target_.assign(turns, turn + 1);
    target_.assign(last_sum, target_.read(sum));
    stop(is_running() & (same | tired), part,
         select(tired, status(Status::Advancing), target_.read(status_)));
    target_.exit_if(~is_running());
    target_.end();
    sums_.erase(part.number);
    target_.assign(status_, select(is_running(), status(Status::Advancing), target_.read(status_)));
  }

  void emit_stretch(int number) {
    const std::vector<Id>& statements = stops_.stretches[number].statements;
    // Items that resume at different stops disagree on what was uniform.
    keeps_uniformity_ = true;
    walk(source_, statements, [&](Id id) {
      for (const std::int64_t from : source_[id].operands) {
        const Value variable = variable_of(from);
        if (variable.present() && target_[variable].varying && !source_[from].varying)
          keeps_uniformity_ &= stops_.homes[from] == number && source_[from].code != Code::Variable;
      }
    });
    stretch_ = number;
    target_.when(is_running(), [&] { copy(statements); });
    stretch_ = Stops::kBetween;
  }

  void copy(const std::vector<Id>& block) {
    for (const Id id : block) copy(id);
  }

  void copy(Id id) {
    target_.set_site(source_[id].site);
    const Value value = values_[id] = copy_instruction(id);
    if (!value.present()) return;
    if (const Value variable = variable_of(id); variable.present()) target_.assign(variable, value);
    for (const auto& [loop, sum] : sums_) {
      if (!waits_.at(loop).contains(id)) continue;
      const Value bits = bitcast(value, unsigned_type(itemsize(value.type())));
      target_.assign(sum, target_.read(sum) + convert(bits, DType::UInt32));
    }
  }

  /// Returns the copy's value. For a variable that is kept, that is its initial value.
  Value copy_instruction(Id id) {
    const Instruction& instruction = source_[id];
    const auto x = [&](int i) { return operand(instruction, i); };
    const int buffer = static_cast<int>(instruction.attribute);
    switch (instruction.code) {
      case Code::Argument: return arguments_[instruction.attribute];
      case Code::ItemId: return target_.item_id(instruction.type);
      case Code::Load: return target_.load(buffer, x(0), x(1));
      case Code::Atomic: {
        const Value index = x(0), mask = x(1), value = x(2);
        // An atomic load is recognised by having one value as both the new and the expected
        // operand.
        const bool loads = instruction.operands[2] == instruction.operands[3];
        return target_.atomic(instruction.atomic, buffer, index, value, mask, loads ? value : x(3));
      }
      case Code::Read: return target_.read(x(0));
      case Code::Variable:
        if (variable_of(id).present()) return x(0);
        return target_.variable(x(0), instruction.varying || !keeps_uniformity_);
      case Code::Store: target_.store(buffer, x(0), x(2), x(1)); return {};
      case Code::Fence: target_.fence(static_cast<Scope>(instruction.attribute)); return {};
      case Code::Assign: target_.assign(x(0), x(1)); return {};
      case Code::Barrier: target_.barrier(); return {};
      case Code::Exit: target_.exit_if(x(0)); return {};
      case Code::If: target_.begin_if(x(0)); break;
      case Code::Loop: target_.begin_loop(); break;
      case Code::For: begin_for(id); break;
      default: return copy_pure(instruction);
    }
    copy(instruction.body);
    target_.end();
    return {};
  }

  /// Opens a For, or a Loop with a counter if the bounds are no longer uniform.
  void begin_for(Id id) {
    const Instruction& loop = source_[id];
    const Value begin = operand(loop, 0), end = operand(loop, 1), step = operand(loop, 2);
    if (!target_[begin].varying && !target_[end].varying && !target_[step].varying) {
      values_[id] = target_.begin_for(begin, end, step);
      return;
    }
    const Value next = target_.variable(begin);
    target_.begin_loop();
    values_[id] = target_.read(next);
    target_.exit_if(values_[id] >= end);
    target_.assign(next, values_[id] + step);
  }

  Value copy_pure(const Instruction& instruction) {
    std::vector<Value> x;
    for (int i = 0; i < instruction.operands.size(); ++i) x.push_back(operand(instruction, i));
    const bool divides = instruction.code == Code::Div || instruction.code == Code::Rem;
    // Lanes that are skipping compute too, on kept values that they may never have set.
    if (divides && is_integer(instruction.type) && !stops_.fixed.contains(instruction.operands[1]))
      x[1] = select(x[1] == 0, x[1].like(1), x[1]);
    return target_.pure(instruction.code, instruction.type, x, instruction.attribute);
  }

  const Kernel& source_;
  const Waits& waits_;
  const Stops& stops_;
  Builder target_;
  std::vector<Value> arguments_;
  /// These two are indexed by the source's ids.
  std::vector<Value> values_;
  std::map<std::int64_t, Kept> kept_;
  /// Buffers. The last two are for passages.
  int places_ = 0;
  int statuses_ = 0;
  int item_places_ = 0;
  int anyone_waits_ = 0;
  Value place_;
  Value status_;
  /// The sum of the polls of each wait that is open.
  std::map<Id, Value> sums_;
  /// The stretch being copied.
  int stretch_ = Stops::kBetween;
  bool keeps_uniformity_ = true;
};

}  // namespace

Kernel make_resumable(const Kernel& kernel, const Waits& waits, bool may_keep_barriers) {
  if (may_keep_barriers && reaches(kernel, kernel.body, Code::Barrier)) {
    if (const Stops stops(kernel, waits, true); stops.valid)
      return Rewriter(kernel, waits, stops).rewrite();
  }
  const Stops stops(kernel, waits, false);
  return Rewriter(kernel, waits, stops).rewrite();
}

std::optional<ResumeBuffers> resume_buffers(const Kernel& kernel) {
  const auto found = std::ranges::find(kernel.buffers, kStatusLabel, &Buffer::label);
  if (found == kernel.buffers.end()) return std::nullopt;
  const auto statuses = static_cast<int>(found - kernel.buffers.begin());
  return ResumeBuffers{statuses - 1, statuses};
}

}  // namespace striate::ir
