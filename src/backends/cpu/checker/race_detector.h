#pragma once

#include <array>
#include <span>
#include <string>
#include <unordered_map>

#include "backends/cpu/checker/ordering.h"
#include "ir/kernel.h"

namespace striate::cpu {

/// The site of an access that the detector passes over.
inline constexpr int kUncheckedSite = -2;

/// Watches the accesses of one launch, whose items run one at a time, for data races and for reads
/// of unwritten local memory. It goes by address, and passes over buffers that have no label.
class RaceDetector {
 public:
  /// `buffers` includes the local ones.
  RaceDetector(const ir::Kernel& kernel, std::span<std::byte* const> buffers);

  /// Also resumes one that has not ended. The local buffers must be its own by now.
  void begin_group(std::int64_t group);
  /// It also comes before the end of a group.
  void barrier();
  void end_group() { ordering_.end_group(); }
  void fence(std::int64_t item) { ordering_.fence(item); }
  /// For a Load, Store or Atomic that is not masked off.
  void access(std::int64_t item, ir::Id id, std::int64_t element);

  /// What was found first, or nothing.
  const std::string& finding() const { return finding_; }

 private:
  enum Kind : std::uint8_t { kRead, kWrite, kAtomicRead, kAtomicWrite, kKinds };
  struct Access {
    std::int64_t item = 0;
    Ordering::Time time = 0;
    ir::Id id = ir::kNone;

    bool present() const { return id != ir::kNone; }
  };
  /// One access of each kind is enough: while it is not ordered before a later one of its kind,
  /// whatever races with that one races with it too, unless fences tell them apart.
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
  /// Held back until the next barrier, since the write may yet come, and a race tells more.
  std::string unwritten_read_;
  std::string finding_;
};

}  // namespace striate::cpu
