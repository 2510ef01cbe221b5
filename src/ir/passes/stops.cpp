#include "ir/passes/stops.h"

#include "ir/traits.h"

#include <algorithm>

namespace striate::ir {

Stops::Stops(const Kernel& kernel, const Waits& waits, bool by_group)
    : by_group(by_group),
      homes(kernel.instructions.size(), kBetween),
      kernel_(kernel),
      waits_(waits) {
  parts = partition(kernel.body, false, true, by_group);
  plan_keeping();
  if (by_group) find_shared();
}

/// Whether to recompute a value on each run. That keeps it uniform, or lets the split into lanes
/// see that it steps evenly.
bool Stops::is_fixed(const Instruction& instruction) const {
  const bool costly = instruction.varying && is_float(instruction.type);
  return is_pure(instruction.code) && !costly &&
         std::ranges::all_of(instruction.operands,
                             [&](std::int64_t id) { return fixed.contains(id); });
}

bool Stops::holds_wait(Id id) const {
  bool found = false;
  walk(kernel_, {id}, [&](Id inner) { found |= waits_.contains(inner); });
  return found;
}

/// `together` says whether the group runs the block as one.
std::vector<Stops::Part> Stops::partition(std::span<const Id> block, bool repeats, bool ends_kernel,
                                          bool together) {
  const auto holds_barrier = [&](Id id) { return reaches(kernel_, {id}, Code::Barrier); };
  std::vector<Part> parts;
  for (auto at = block.begin(); at != block.end(); ++at) {
    const Id id = *at;
    const Instruction& instruction = kernel_[id];
    const bool waits = holds_wait(id);
    if (is_fixed(instruction)) {
      fixed.insert(id);
    } else if (together && waits && !holds_barrier(id)) {
      const auto end = std::find_if(at, block.end(), [&](Id later) {
        return holds_barrier(later) || kernel_[later].code == Code::Exit;
      });
      // Making items meet anywhere but at the kernel's own barriers could keep one from freeing a
      // lock.
      valid &= end == block.end() ? ends_kernel : kernel_[*end].code == Code::Barrier;
      parts.push_back(passage({at, end}, repeats));
      at = end - 1;
    } else if (waits || instruction.code == Code::Exit || (!together && holds_barrier(id))) {
      const bool is_stop = instruction.code == Code::Barrier || waits_.contains(id);
      valid &= !(together && is_stop);
      Part part{Part::Kind::Statement, id, {}, stop_count_ + 1};
      stop_count_ += is_stop ? 1 : 0;
      const bool once = instruction.code == Code::If;
      part.body = partition(instruction.body, repeats || !once,
                            ends_kernel && once && at + 1 == block.end(), together);
      part.last_stop = stop_count_;
      parts.push_back(std::move(part));
    } else {
      if (parts.empty() || parts.back().kind != Part::Kind::Stretch) {
        parts.push_back({Part::Kind::Stretch, static_cast<Id>(stretches.size())});
        stretches.push_back({{}, repeats});
      }
      stretches.back().statements.push_back(id);
      walk(kernel_, {id}, [&](Id inner) { homes[inner] = parts.back().number; });
    }
  }
  return parts;
}

Stops::Part Stops::passage(std::span<const Id> statements, bool repeats) {
  Part part{.kind = Part::Kind::Passage, .first_stop = ++stop_count_};
  part.body = partition(statements, repeats, false, false);
  part.last_stop = stop_count_;
  for (const Id statement : statements)
    walk(kernel_, {statement}, [&](Id id) { apart_.insert(id); });
  return part;
}

void Stops::plan_keeping() {
  std::map<Id, std::set<int>> users;
  walk(kernel_, kernel_.body, [&](Id id) {
    if (kernel_[id].code == Code::For && homes[id] == kBetween) kept[id] = false;
    for (const std::int64_t operand : kernel_[id].operands) {
      if (operand != kNone && !fixed.contains(operand))
        users[static_cast<Id>(operand)].insert(homes[id]);
    }
  });
  for (const auto& [id, places] : users) {
    const int home = places.size() == 1 ? *places.begin() : kBetween;
    if (home != kBetween && home == homes[id]) continue;
    const Instruction& instruction = kernel_[id];
    if (home == kBetween || stretches[home].repeats || instruction.code != Code::Variable ||
        !fixed.contains(instruction.operands[0])) {
      kept[id] = false;
      continue;
    }
    // The tracer declares its variables at the top, however little of the kernel uses them.
    std::erase(stretches[homes[id]].statements, id);
    homes[id] = home;
    stretches[home].statements.insert(stretches[home].statements.begin(), id);
  }
}

/// A uniform value stays shared unless a passage sets it, since items finish a passage at different
/// times. The group's own control flow must not depend on such a value.
void Stops::find_shared() {
  for (auto& [id, shared] : kept)
    shared = !kernel_[id].varying && kernel_[id].code != Code::Any && !apart_.contains(id);
  walk(kernel_, kernel_.body, [&](Id id) {
    if (kernel_[id].code != Code::Assign || !apart_.contains(id)) return;
    if (const auto found = kept.find(kernel_[id].operands[0]); found != kept.end())
      found->second = false;
  });
  walk(kernel_, kernel_.body, [&](Id id) {
    for (const std::int64_t operand : kernel_[id].operands) {
      const auto found = kept.find(operand);
      if (found != kept.end() && !found->second && !kernel_[operand].varying)
        valid &= apart_.contains(id);
    }
  });
}

}  // namespace striate::ir
