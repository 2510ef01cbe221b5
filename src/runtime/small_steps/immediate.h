#pragma once

#include "runtime/queue/recording.h"
#include "runtime/small_steps/host_number.h"

namespace striate::runtime {

/// Does a CPU's small operations on the caller's thread, where recording and planning them would
/// take longer than they do. The results have the same bits either way.
///
/// Operations on one element always qualify. Larger ones are left to fuse, and to be seen by
/// `explain`, until the program proves to be a loop of small steps. Its device's lock guards it.
class Immediate {
 public:
  Immediate(DeviceState& device, const Recording& recording, const device::Channel& channel)
      : device_(device), recording_(recording), channel_(channel) {}

  enum class Outcome : std::uint8_t {
    Done,
    Declined,
    /// The operation can be done once its output has memory.
    NeedsMemory,
    /// Many small operations have had to wait for the tape, which should run.
    Stalled,
  };
  Outcome attempt(const fusion::Node& node, std::span<const Source> sources, const Array& output);

  // These return false, having changed nothing, if the work does not qualify or must wait.
  /// The offsets are in bytes, and the numbers have their dtypes.
  bool read(Storage& storage, std::int64_t offset, HostNumber& number);
  bool write(Storage& storage, std::int64_t offset, const HostNumber& number);

  /// `output[i] = table[indices[i]]`, for vectors and a new output. It declines an index that is
  /// out of range.
  Outcome take(const Array& table, const Array& indices, const Array& output);

  /// Notes whether a tape's plan was cached. It never is in a loop whose sizes change at every
  /// step.
  void note_plan(const fusion::Tape& tape, bool cached);
  /// Forgets what the program has been doing. It needs no lock.
  void start_afresh() { fresh_.store(true, std::memory_order_relaxed); }

 private:
  bool enabled() const;
  bool qualifies(std::int64_t length, bool reduces);
  bool is_ready(Storage& storage, bool writes) const;
  /// The storage's first byte, or null if writing it takes an allocation which may block.
  std::byte* place_for(Storage& storage, DType dtype);

  DeviceState& device_;
  const Recording& recording_;
  const device::Channel& channel_;

  std::atomic<bool> fresh_ = false;
  int small_steps_ = 0;
  /// Operations in a row that qualified, but whose operands were not ready.
  int stalls_ = 0;
  /// Nodes in the latest run of tapes that had to be planned.
  int unplanned_nodes_ = 0;
  int medium_steps_left_ = 0;
};

}  // namespace striate::runtime
