#pragma once

#include <array>
#include <span>
#include <string>
#include <unordered_map>

#include "backends/cpu/checker/ordering.h"
#include "ir/kernel.h"

namespace striate::cpu {

/// The detector ignores an access whose instruction has this `site`.
inline constexpr int kUncheckedSite = -2;

/// Finds data races and reads of unwritten local memory in one launch, whose items run one at a
/// time. It tracks accesses by address, and ignores buffers that have no label. Not thread-safe.
class RaceDetector {
 public:
  /// `buffers` includes the local ones. It and the kernel are borrowed, and must outlive the
  /// detector.
  RaceDetector(const ir::Kernel& kernel, std::span<std::byte* const> buffers);

  /// Begins a group, or resumes one that has not ended. `buffers` must already point to this
  /// group's local buffers.
  void begin_group(std::int64_t group);
  /// Records a barrier of the running group. Call it before `end_group` too.
  void barrier();
  void end_group() { ordering_.end_group(); }
  void fence(std::int64_t item) { ordering_.fence(item); }
  /// Checks and records a Load, Store or Atomic that is not masked off.
  void access(std::int64_t item, ir::Id id, std::int64_t element);

  /// The message for the first fault found, or an empty string.
  const std::string& finding() const { return finding_; }

 private:
  enum Kind : std::uint8_t { kRead, kWrite, kAtomicRead, kAtomicWrite, kKinds };
  struct Access {
    std::int64_t item = 0;
    Ordering::Time time = 0;
    ir::Id id = ir::kNone;

    bool present() const { return id != ir::kNone; }
  };
  /// The remembered accesses to one piece of memory. One of each kind is enough: it is kept while
  /// it is not ordered before a later access of its kind, and then whatever races with the later
  /// access races with the kept one too, unless fences tell them apart.
  using Cell = std::array<Access, kKinds>;
  static constexpr int kPageCells = 256;

  Kind kind_of(const ir::Instruction& instruction) const;
  Cell& cell(const std::byte* address);
  void record(Cell& cell, const Access& access, std::int64_t element);
  std::string describe(const Access& access) const;
  void report_race(const Access& earlier, const Access& later, std::int64_t element);

  const ir::Kernel& kernel_;
  std::span<std::byte* const> buffers_;
  Ordering ordering_;
  /// The bytes that a cell stands for: a power of two that divides every address and element size.
  int cell_bytes_;
  std::unordered_map<std::uintptr_t, std::array<Cell, kPageCells>> pages_;
  /// The message for a read of unwritten local memory. It is held back until the next barrier,
  /// since the write may yet come, and the report of that race tells more.
  std::string unwritten_read_;
  std::string finding_;
};

}  // namespace striate::cpu
