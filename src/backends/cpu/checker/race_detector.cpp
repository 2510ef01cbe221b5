#include "backends/cpu/checker/race_detector.h"

#include <fmt/core.h>

#include <bit>

namespace striate::cpu {

using ir::AtomicKind;
using ir::Code;

RaceDetector::RaceDetector(const ir::Kernel& kernel, std::span<std::byte* const> buffers)
    : kernel_(kernel), buffers_(buffers), ordering_(kernel.group_size) {
  std::uintptr_t sizes = 8;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (kernel.buffers[i].label.empty() || kernel.buffers[i].per_item) continue;
    sizes |= reinterpret_cast<std::uintptr_t>(buffers[i]) | itemsize(kernel.buffers[i].type);
  }
  cell_bytes_ = 1 << std::countr_zero(sizes);
}

void RaceDetector::begin_group(std::int64_t group) {
  if (!ordering_.begin_group(group)) return;
  for (std::size_t i = kernel_.passed_buffers; i < buffers_.size(); ++i) {
    const ir::Buffer& buffer = kernel_.buffers[i];
    if (buffer.label.empty() || buffer.per_item) continue;
    for (std::int64_t at = 0; at < buffer.local_size * itemsize(buffer.type); at += cell_bytes_) {
      cell(buffers_[i] + at) = {};
    }
  }
}

void RaceDetector::barrier() {
  if (finding_.empty()) finding_ = unwritten_read_;
  ordering_.barrier();
}

RaceDetector::Kind RaceDetector::kind_of(const ir::Instruction& instruction) const {
  if (instruction.code != Code::Atomic) return instruction.code == Code::Load ? kRead : kWrite;
  // An atomic load is an exchange of a value for itself, which can change nothing.
  return instruction.operands[2] == instruction.operands[3] ? kAtomicRead : kAtomicWrite;
}

RaceDetector::Cell& RaceDetector::cell(const std::byte* address) {
  const std::uintptr_t number = reinterpret_cast<std::uintptr_t>(address) / cell_bytes_;
  return pages_[number / kPageCells][number % kPageCells];
}

void RaceDetector::access(std::int64_t item, ir::Id id, std::int64_t element) {
  const ir::Instruction& instruction = kernel_[id];
  const ir::Buffer& buffer = kernel_.buffers[instruction.attribute];
  if (!finding_.empty() || buffer.label.empty() || buffer.per_item) return;
  if (instruction.site == kUncheckedSite) return;
  const int size = itemsize(buffer.type);
  const std::byte* address = buffers_[instruction.attribute] + element * size;
  const Access access{item, ordering_.now(), id};
  const bool atomic = instruction.code == Code::Atomic;

  const bool reads =
      atomic ? instruction.atomic != AtomicKind::Exchange : instruction.code == Code::Load;
  if (reads && buffer.local_size > 0 && unwritten_read_.empty()) {
    const Cell& first = cell(address);
    if (!first[kWrite].present() && !first[kAtomicWrite].present()) {
      unwritten_read_ = fmt::format(
          "read of unwritten local memory, element {} of {}: {}, and nothing has "
          "written it. A local array starts undefined: fill it first",
          element, buffer.label, describe(access));
    }
  }
  for (int at = 0; at < size; at += cell_bytes_) record(cell(address + at), access, element);
  if (atomic) ordering_.atomic(item, address, kind_of(instruction) == kAtomicWrite);
}

void RaceDetector::record(Cell& cell, const Access& access, std::int64_t element) {
  const Kind kind = kind_of(kernel_[access.id]);
  const auto writes = [](Kind which) { return which == kWrite || which == kAtomicWrite; };
  const auto is_atomic = [](Kind which) { return which == kAtomicRead || which == kAtomicWrite; };
  for (const Kind other : {kWrite, kAtomicWrite, kRead, kAtomicRead}) {
    const Access& earlier = cell[other];
    const bool conflicts =
        (writes(kind) || writes(other)) && !(is_atomic(kind) && is_atomic(other));
    if (conflicts && earlier.present() &&
        !ordering_.ordered(earlier.item, earlier.time, access.item)) {
      return report_race(earlier, access, element);
    }
  }
  // All earlier accesses are ordered before a write that has got this far.
  if (kind == kWrite) cell = {};
  Access& kept = cell[kind];
  if (!kept.present() || ordering_.plainly_ordered(kept.item, kept.time, access.item))
    kept = access;
}

std::string RaceDetector::describe(const Access& access) const {
  constexpr const char* kVerbs[] = {"reads", "writes", "atomically reads", "atomically updates"};
  const ir::Instruction& instruction = kernel_[access.id];
  return fmt::format("work-item {} of group {} {} {}{}", access.item % kernel_.group_size,
                     access.item / kernel_.group_size, kVerbs[kind_of(instruction)],
                     kernel_.buffers[instruction.attribute].label,
                     instruction.site < 0 ? "" : " at " + kernel_.sites[instruction.site]);
}

void RaceDetector::report_race(const Access& earlier, const Access& later, std::int64_t element) {
  const bool one_group = earlier.item / kernel_.group_size == later.item / kernel_.group_size;
  finding_ = fmt::format(
      "data race on element {} of {}: {}, and {}. {}", element,
      kernel_.buffers[kernel_[later.id].attribute].label, describe(earlier), describe(later),
      one_group ? "Put a barrier between them, or make both atomic"
                : "Groups run in no order: make both atomic, or use two launches");
}

}  // namespace striate::cpu
