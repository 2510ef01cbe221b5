#include <algorithm>

#include "loops/ir/services.h"
#include "loops/lowering/lowering.h"

namespace striate::loops {
namespace {

constexpr int kTableSet = 1;
constexpr int kFrameSet = 2;

/// Sets of roots, such that the arrays of different sets never share a byte. Temporaries take turns
/// in the same blocks, so they are all root 0.
std::vector<Roots> alias_sets(const Program& program) {
  std::vector<Roots> sets;
  for (const Roots& roots : program.memories) {
    Roots joint;
    for (const int root : roots) joint.insert(std::min(root, 0));
    std::erase_if(sets, [&](const Roots& other) {
      const bool meets =
          std::ranges::any_of(roots, [&](int root) { return other.contains(std::min(root, 0)); });
      if (meets) joint.insert(other.begin(), other.end());
      return meets;
    });
    sets.push_back(std::move(joint));
  }
  return sets;
}

}  // namespace

Buffers::Buffers(const Program& program, const Body& body, ir::Builder& builder) {
  const auto in_set = [&](int buffer, int set) {
    builder.kernel().buffers[buffer].alias_set = set;
    return buffer;
  };
  in_set(builder.buffer(DType::Int64), kTableSet);
  const std::vector<Roots> sets = alias_sets(program);
  std::map<std::pair<DType, std::ptrdiff_t>, int> passed;
  Exprs in_registers;
  walk(body, [&](const Stmt& each) {
    if (!each.is_access()) return;
    const Expr array = each.operands[0][0];
    if (program.in_registers.contains(array->number)) return in_registers.push_back(array);
    const int root = std::min(*program.roots(array).begin(), 0);
    const auto set =
        std::ranges::find_if(sets, [&](const Roots& roots) { return roots.contains(root); });
    const std::pair key(ir::memory_type(array->dtype), set - sets.begin());
    if (!passed.contains(key)) {
      // Numbered as they are met, so that the code does not depend on other functions.
      const auto same_set = std::ranges::find_if(
          passed, [&](const auto& other) { return other.first.second == key.second; });
      const int number = same_set != passed.end()
                             ? builder.kernel().buffers[same_set->second].alias_set
                             : kFrameSet + 1 + static_cast<int>(passed.size());
      passed[key] = in_set(builder.buffer(key.first), number);
    }
    by_memory_[array->number] = passed[key];
  });
  frame_ = in_set(builder.local_buffer(DType::Int64, frame::kSize), kFrameSet);
  for (const Expr array : in_registers) {
    if (by_memory_.contains(array->number)) continue;
    const int buffer = builder.local_buffer(ir::memory_type(array->dtype),
                                            kRegisterArrayLength * ir::part_count(array->dtype));
    builder.kernel().buffers[buffer].in_registers = true;
    by_memory_[array->number] = buffer;
  }
}

Buffers::Buffers(const DeviceKernel& kernel, ir::Builder& builder) {
  for (std::int64_t number = 0; const auto [type, local_size] : kernel.buffers)
    by_memory_[number++] =
        local_size > 0 ? builder.local_buffer(type, local_size) : builder.buffer(type);
}

}  // namespace striate::loops
