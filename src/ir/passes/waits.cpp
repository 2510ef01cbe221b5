#include "ir/passes/waits.h"

#include "ir/passes/ends_alone.h"

namespace striate::ir {
namespace {

/// Traces the exits of one loop back to the instructions in the loop that decide them.
class ExitCauses {
 public:
  ExitCauses(const Kernel& kernel, Id loop) : kernel_(kernel) {
    survey(loop);
    add_exits(loop);
    while (!pending_.empty()) {
      const Id id = pending_.back();
      pending_.pop_back();
      follow(id);
    }
  }

  const std::set<Id>& all() const { return causes_; }

 private:
  void survey(Id owner) {
    for (const Id id : kernel_[owner].body) {
      owners_[id] = owner;
      const Instruction& instruction = kernel_[id];
      if (instruction.code == Code::Assign) assignments_[instruction.operands[0]].push_back(id);
      if (instruction.code == Code::Store || instruction.code == Code::Atomic)
        stores_[instruction.attribute].push_back(id);
      survey(id);
    }
  }

  void add(std::int64_t id) {
    const auto own = static_cast<Id>(id);
    if (owners_.contains(own) && causes_.insert(own).second) pending_.push_back(own);
  }

  void add_exits(Id loop) {
    for (const Id id : kernel_[loop].body) {
      if (kernel_[id].code == Code::Exit) add(id);
    }
  }

  void follow(Id id) {
    const Instruction& instruction = kernel_[id];
    add(owners_[id]);
    add_exits(id);
    for (const std::int64_t operand : instruction.operands) add(operand);
    if (instruction.code == Code::Read) {
      for (const Id assignment : assignments_[instruction.operands[0]]) add(assignment);
    } else if (instruction.code == Code::Load) {
      for (const Id store : stores_[instruction.attribute]) add(store);
    }
  }

  const Kernel& kernel_;
  std::map<Id, Id> owners_;
  /// By variable, and by buffer.
  std::map<std::int64_t, std::vector<Id>> assignments_;
  std::map<std::uint64_t, std::vector<Id>> stores_;
  std::set<Id> causes_;
  std::vector<Id> pending_;
};

}  // namespace

Waits find_waits(const Kernel& kernel, const std::set<Id>& signals) {
  Waits waits;
  if (signals.empty()) return waits;
  walk(kernel, kernel.body, [&](Id loop) {
    if (kernel[loop].code != Code::Loop) return;
    bool is_fenced = false;
    walk(kernel, kernel[loop].body,
         [&](Id id) { is_fenced |= kernel[id].code == Code::Fence && signals.contains(id); });
    const ExitCauses causes(kernel, loop);
    for (const Id id : causes.all()) {
      const Instruction& instruction = kernel[id];
      const Buffer* source =
          instruction.code == Code::Load ? &kernel.buffers[instruction.attribute] : nullptr;
      const bool may_change =
          source != nullptr && !source->per_item && (source->written || kernel.aliased);
      if (signals.contains(id) || (is_fenced && may_change)) waits[loop].insert(id);
    }
    if (waits.contains(loop) && ends_alone(kernel, loop)) waits.erase(loop);
  });
  return waits;
}

}  // namespace striate::ir
