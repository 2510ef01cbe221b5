#include "backends/cpu/checker/checked_run.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/checker/race_detector.h"
#include "backends/cpu/interpreter/atomics.h"
#include "backends/cpu/isa.h"
#include "backends/cpu/resident_groups.h"
#include "core/error.h"

namespace striate::cpu {
namespace {

using ir::Code;
using ir::kNone;

/// An instruction, or the end of its body. A kernel is flattened into a list of actions, so that
/// one index says where an item is.
struct Action {
  ir::Id id;
  bool ends_body = false;
  /// The index of the action at the other end of the instruction's body.
  int partner = 0;
  BlockFunction function = nullptr;
};

void flatten(const ir::Kernel& kernel, const std::vector<ir::Id>& block, int owner,
             std::vector<Action>& actions) {
  for (const ir::Id id : block) {
    const Code code = kernel[id].code;
    const int first = static_cast<int>(actions.size());
    // An Exit's partner is its Loop.
    actions.push_back({.id = id, .partner = owner, .function = block_function(kernel, id)});
    if (code != Code::For && code != Code::If && code != Code::Loop) continue;
    flatten(kernel, kernel[id].body, first, actions);
    actions[first].partner = static_cast<int>(actions.size());
    actions.push_back({.id = id, .ends_body = true, .partner = first});
  }
}

/// Interprets the IR for one item at a time, and reports each access to the race detector.
class Evaluator {
 public:
  Evaluator(const ir::Kernel& kernel, std::span<std::byte* const> buffers,
            std::span<const std::uint64_t> words, RaceDetector& detector)
      : kernel_(kernel),
        buffers_(buffers),
        words_(words),
        detector_(detector),
        registers_(kernel.group_size * kernel.instructions.size()) {
    flatten(kernel, kernel.body, 0, actions_);
  }

  void run_group(std::int64_t group) {
    group_ = group;
    detector_.begin_group(group);
    std::vector<int> places(kernel_.group_size);
    while (std::ranges::min(places) < std::ssize(actions_)) {
      for (local_ = 0; local_ < kernel_.group_size; ++local_) {
        places[local_] = run_to_barrier(places[local_]);
      }
      detector_.barrier();
    }
    detector_.end_group();
  }

  /// Runs each item of a resumable kernel to its next stop. Such a kernel has no barriers, and
  /// keeps nothing in registers between runs.
  void resume_group(std::int64_t group) {
    group_ = group;
    detector_.begin_group(group);
    for (local_ = 0; local_ < kernel_.group_size; ++local_) run_to_barrier(0);
  }

 private:
  std::int64_t item() const { return group_ * kernel_.group_size + local_; }
  /// The current item's register for an instruction. A narrow value lies in the low bytes, with
  /// zeros above.
  std::uint64_t& value(std::int64_t id) {
    return registers_[local_ * kernel_.instructions.size() + id];
  }
  void set(std::int64_t id, std::uint64_t bits) {
    value(id) = bits & (~std::uint64_t{0} >> (64 - 8 * itemsize(kernel_[id].type)));
  }
  std::int64_t integer(std::int64_t id) {
    const std::uint64_t bits = value(id);
    return kernel_[id].type == DType::Int32 ? static_cast<std::int32_t>(bits)
                                            : static_cast<std::int64_t>(bits);
  }

  /// Runs the current item from the action `place`, and returns the action at which it will resume.
  int run_to_barrier(int place) {
    for (; place < std::ssize(actions_); ++place) {
      const Action& action = actions_[place];
      const ir::Instruction& instruction = kernel_[action.id];
      const Dims& operands = instruction.operands;
      switch (instruction.code) {
        case Code::Barrier: return place + 1;
        case Code::If:
          if (!action.ends_body && value(operands[0]) == 0) place = action.partner;
          break;
        case Code::Loop:
          if (action.ends_body) place = action.partner;
          break;
        case Code::Exit:
          if (value(operands[0]) != 0) place = actions_[action.partner].partner;
          break;
        case Code::For:
          set(action.id,
              action.ends_body ? value(action.id) + value(operands[2]) : value(operands[0]));
          if ((integer(action.id) < integer(operands[1])) == action.ends_body) {
            place = action.partner;
          }
          break;
        default: evaluate(action);
      }
    }
    return place;
  }

  void evaluate(const Action& action) {
    const ir::Id id = action.id;
    const ir::Instruction& instruction = kernel_[id];
    const Dims& operands = instruction.operands;
    switch (instruction.code) {
      case Code::Constant: return set(id, instruction.attribute);
      case Code::Argument: return set(id, words_[instruction.attribute]);
      case Code::GroupId: return set(id, group_);
      case Code::ItemId: return set(id, local_);
      case Code::Any:
      case Code::Bitcast:
      case Code::Read:
      case Code::Variable: return set(id, value(operands[0]));
      case Code::Assign: return set(operands[0], value(operands[1]));
      case Code::Fence: return detector_.fence(item());
      case Code::Load:
      case Code::Store:
      case Code::Atomic: return access(id);
      default:
        ensure(action.function != nullptr, "the checked mode can run every instruction");
        const auto input = [&](int i) {
          return i < operands.size() ? &value(operands[i]) : nullptr;
        };
        action.function(&value(id), input(0), input(1), input(2), 1);
    }
  }

  void access(ir::Id id) {
    const ir::Instruction& instruction = kernel_[id];
    const Dims& operands = instruction.operands;
    value(id) = 0;
    if (operands[1] != kNone && value(operands[1]) == 0) return;
    const ir::Buffer& buffer = kernel_.buffers[instruction.attribute];
    const int size = itemsize(buffer.type);
    const std::int64_t index = integer(operands[0]);
    std::byte* element = buffers_[instruction.attribute] +
                         (index + (buffer.per_item ? local_ * buffer.local_size : 0)) * size;
    detector_.access(item(), id, index);
    if (instruction.code == Code::Load) {
      std::memcpy(&value(id), element, size);
    } else if (instruction.code == Code::Store) {
      std::memcpy(element, &value(operands[2]), size);
    } else {
      value(id) = apply_atomic(instruction.atomic, buffer.type, element, value(operands[2]),
                               operands[3] == kNone ? 0 : value(operands[3]), true);
    }
  }

  const ir::Kernel& kernel_;
  std::span<std::byte* const> buffers_;
  std::span<const std::uint64_t> words_;
  RaceDetector& detector_;
  std::vector<Action> actions_;
  std::vector<std::uint64_t> registers_;
  std::int64_t group_ = 0;
  int local_ = 0;
};

}  // namespace

void run_checked(const ir::Kernel& kernel, std::int64_t groups,
                 std::span<const device::Pointer> buffers, std::span<const std::uint64_t> words) {
  std::vector<std::byte*> addresses;
  for (const device::Pointer& pointer : buffers) addresses.push_back(pointer.address());
  std::vector<std::vector<std::byte>> locals;
  for (const ir::Buffer& buffer : std::span(kernel.buffers).subspan(kernel.passed_buffers)) {
    const std::int64_t length = buffer.local_size * (buffer.per_item ? kernel.group_size : 1);
    addresses.push_back(locals.emplace_back(length * itemsize(buffer.type)).data());
  }

  RaceDetector detector(kernel, addresses);
  Evaluator evaluator(kernel, addresses, words, detector);
  if (ir::resume_buffers(kernel)) {
    const auto run = [&](std::int64_t group, std::span<void* const> own) {
      std::ranges::transform(own, addresses.begin(),
                             [](void* buffer) { return static_cast<std::byte*>(buffer); });
      evaluator.resume_group(group);
    };
    const auto meet = [&](bool ends) {
      detector.barrier();
      if (ends) detector.end_group();
    };
    ResidentGroups(kernel, groups, buffers).work({run, meet});
  } else {
    for (std::int64_t group = 0; group < groups; ++group) evaluator.run_group(group);
  }
  if (!detector.finding().empty()) throw CheckError(detector.finding());
}

}  // namespace striate::cpu
