#include <set>

#include "ir/passes/masker.h"
#include "ir/passes/passes.h"
#include "ir/traits.h"

namespace striate::ir {
namespace {

/// A statement that runs once for the group, or else a region: statements that one loop over the
/// group's items runs together.
struct Segment {
  Id statement = kNone;
  std::vector<Segment> body = {};
  int region = -1;
};

struct Region {
  std::vector<Id> statements;
  /// Whether the region is inside a loop of the whole group.
  bool repeats;
};

class Splitter {
 public:
  explicit Splitter(const Kernel& source)
      : source_(source),
        target_(source.name, 0),
        masker_(source, target_),
        home_(source.instructions.size(), -1),
        stash_(home_.size(), -1) {}

  Kernel split() && {
    declare();
    if (reaches(source_, source_.body, Code::Barrier)) {
      const std::vector<Segment> segments = partition(source_.body, false);
      plan_stashes();
      emit(segments);
    } else {
      for_each_item([&] { masker_.copy(source_.body); });
    }
    return std::move(target_).release();
  }

 private:
  void declare() {
    Kernel& kernel = target_.kernel();
    static_cast<Properties&>(kernel) = static_cast<const Properties&>(source_);
    for (const Buffer& buffer : source_.buffers) {
      buffer.local_size == 0
          ? target_.buffer(buffer.type)
          : target_.local_buffer(buffer.type,
                                 buffer.local_size * (buffer.per_item ? source_.group_size : 1));
      kernel.buffers.back().label = buffer.label;
    }
    std::vector<Value> arguments;
    for (const DType type : source_.arguments) arguments.push_back(target_.argument(type));
    walk(source_, source_.body, [&](Id id) {
      if (source_[id].code == Code::Argument) masker_.bind(id, arguments[source_[id].attribute]);
    });
  }

  template <class Test>
  bool contains(const std::vector<Id>& block, const Test& test) const {
    bool found = false;
    walk(source_, block, [&](Id id) { found |= test(id); });
    return found;
  }

  /// Whether the group must do this as one: meet at a barrier, or change what its items share.
  bool is_collective(Id id) const {
    const Instruction& instruction = source_[id];
    std::set<Id> own;
    return instruction.code == Code::Exit || contains({id}, [&](Id inner) {
             const Instruction& segment = source_[inner];
             if (segment.code == Code::Variable) own.insert(inner);
             if (segment.code != Code::Assign) return segment.code == Code::Barrier;
             return !source_[segment.operands[0]].varying &&
                    !own.contains(static_cast<Id>(segment.operands[0]));
           });
  }

  std::vector<Segment> partition(const std::vector<Id>& block, bool repeats) {
    std::vector<Segment> segments;
    std::vector<Id> pending;
    const auto close_region = [&] {
      if (pending.empty()) return;
      const int number = static_cast<int>(regions_.size());
      walk(source_, pending, [&](Id id) { home_[id] = number; });
      regions_.push_back({std::move(pending), repeats});
      pending.clear();
      segments.push_back({.region = number});
    };
    for (const Id id : block) {
      const Instruction& instruction = source_[id];
      const Code code = instruction.code;
      const bool gives_value =
          is_pure(code) || code == Code::Load || code == Code::Read || code == Code::Variable;
      if (is_collective(id)) {
        close_region();
        segments.push_back({id, partition(instruction.body, repeats || code != Code::If)});
      } else if (gives_value && !instruction.varying) {
        // The statement moves ahead of the open region, unless the region may write what it loads.
        if (code == Code::Load &&
            (source_.aliased || source_.buffers[instruction.attribute].written))
          close_region();
        segments.push_back({id});
      } else {
        pending.push_back(id);
      }
    }
    close_region();
    return segments;
  }

  /// Whether it is quicker to compute a value again than to keep it. That also keeps ramps visible.
  bool is_repeatable(std::int64_t id) const {
    const Instruction& instruction = source_[id];
    if (home_[id] < 0 || instruction.code == Code::ItemId) return true;
    return repeatable_.contains(id);
  }

  /// Finds the values that pass between regions, and gives each a buffer with an element per item.
  void plan_stashes() {
    std::vector<std::set<int>> users(home_.size());
    walk(source_, source_.body, [&](Id id) {
      const Instruction& instruction = source_[id];
      const Dims& operands = instruction.operands;
      const bool cheap =
          is_cheap(instruction.code) && !operands.empty() && !is_float(instruction.type);
      if (cheap && std::all_of(operands.begin(), operands.end(),
                               [&](std::int64_t x) { return is_repeatable(x); })) {
        repeatable_.insert(id);
      }
      for (const std::int64_t operand : operands) {
        if (operand != kNone && home_[operand] >= 0) users[operand].insert(home_[id]);
      }
    });
    for (Id id = 0; id < std::ssize(home_); ++id) {
      if (home_[id] < 0) continue;
      const bool variable = source_[id].code == Code::Variable;
      const auto& regions = users[id];
      if (regions.empty() || (regions.size() == 1 && *regions.begin() == home_[id])) continue;
      if (variable && regions.size() == 1 && starts_afresh(id, regions_[*regions.begin()])) {
        std::erase(regions_[home_[id]].statements, id);
        home_[id] = *regions.begin();
        std::vector<Id>& statements = regions_[home_[id]].statements;
        statements.insert(statements.begin(), id);
      } else if (variable || !is_repeatable(id)) {
        const DType type = source_[id].type;
        stash_[id] =
            target_.local_buffer(type == DType::Bool ? DType::UInt8 : type, source_.group_size);
      }
    }
  }

  /// Whether the only region that uses a variable never sees a value from an earlier run of itself.
  bool starts_afresh(Id variable, const Region& region) const {
    if (source_[source_[variable].operands[0]].code != Code::Constant) return false;
    const auto uses = [&](Id id) {
      return !source_[id].operands.empty() && source_[id].operands[0] == variable;
    };
    const auto first = std::find_if(region.statements.begin(), region.statements.end(),
                                    [&](Id id) { return contains({id}, uses); });
    return !region.repeats || source_[*first].code == Code::Assign;
  }

  void emit(const std::vector<Segment>& segments) {
    for (const Segment& segment : segments) {
      if (segment.region >= 0) {
        emit_region(segment.region);
        continue;
      }
      const Instruction& instruction = source_[segment.statement];
      const auto x = [&](int i) { return masker_[instruction.operands[i]]; };
      switch (instruction.code) {
        case Code::Barrier: target_.barrier(); continue;
        case Code::Exit: target_.exit_if(x(0)); continue;
        case Code::For: masker_.bind(segment.statement, target_.begin_for(x(0), x(1), x(2))); break;
        case Code::If: target_.begin_if(x(0)); break;
        case Code::Loop: target_.begin_loop(); break;
        default: masker_.copy(segment.statement); continue;
      }
      emit(segment.body);
      target_.end();
    }
  }

  void for_each_item(const std::function<void()>& body) {
    const auto index = [&](int value) { return target_.constant(DType::Int64, value); };
    const auto run_row = [&](Value row) {
      target_.lanes(index(source_.row_length), [&](Value lane) {
        row_start_ = row * source_.row_length;
        lane_ = lane;
        masker_.set_item(row, lane);
        body();
      });
    };
    const int rows = source_.group_size / source_.row_length;
    rows == 1 ? run_row(index(0)) : target_.loop(index(0), index(rows), run_row);
  }

  /// Makes a value of another region available in this one.
  void fetch(std::int64_t id, std::vector<Id>& fetched) {
    if (id == kNone || masker_[id].present()) return;
    const Instruction& instruction = source_[id];
    if (stash_[id] < 0) {
      for (const std::int64_t operand : instruction.operands) fetch(operand, fetched);
      masker_.copy(static_cast<Id>(id));
    } else {
      const Value kept = convert(
          target_.load_lanes(stash_[id], row_start_, row_start_.like(1), lane_), instruction.type);
      masker_.bind(static_cast<Id>(id),
                   instruction.code == Code::Variable ? target_.variable(kept) : kept);
    }
    fetched.push_back(static_cast<Id>(id));
  }

  void emit_region(int number) {
    const std::vector<Id>& statements = regions_[number].statements;
    for_each_item([&] {
      std::vector<Id> bound;
      std::set<Id> changed;
      walk(source_, statements, [&](Id id) {
        for (const std::int64_t operand : source_[id].operands) {
          if (operand != kNone && home_[operand] >= 0 && home_[operand] != number)
            fetch(operand, bound);
        }
        bound.push_back(id);
        changed.insert(source_[id].code == Code::Assign ? static_cast<Id>(source_[id].operands[0])
                                                        : id);
      });
      masker_.copy(statements);
      for (const Id id : changed) {
        if (stash_[id] < 0) continue;
        const Value value =
            source_[id].code == Code::Variable ? target_.read(masker_[id]) : masker_[id];
        target_.store_lanes(stash_[id], row_start_, row_start_.like(1),
                            convert(value, target_.kernel().buffers[stash_[id]].type));
      }
      for (const Id id : bound) masker_.forget(id);
    });
  }

  const Kernel& source_;
  Builder target_;
  Masker masker_;
  std::vector<Region> regions_;
  /// For each instruction, its region, and the buffer that carries its value to others; else -1.
  std::vector<int> home_;
  std::vector<int> stash_;
  std::set<std::int64_t> repeatable_;
  Value row_start_;
  Value lane_;
};

}  // namespace

Kernel split_into_lanes(const Kernel& kernel) { return Splitter(kernel).split(); }

}  // namespace striate::ir
