#pragma once

#include "loops/run/device_run.h"
#include "loops/run/run.h"
#include "striate/sharing.h"

namespace striate::loops {

/// Where an input of a region lies.
struct InputMemory {
  DType dtype{};
  /// Its first element, its first byte, and the byte after its last.
  std::byte* data = nullptr;
  std::byte* low = nullptr;
  std::byte* high = nullptr;
  bool writeable = false;
  /// The argument that has its offset.
  int word = 0;
  /// Present if it is on the region's device. Its addresses are then made up.
  const Array* on_device = nullptr;
};

/// The made-up address of a storage, by its number among those of the inputs.
inline std::byte* storage_address(std::int64_t number) {
  return origin() + slot_address(1 + frame::kBlocks + number);
}

/// One execution of a region that has a device. It runs there, or on the host if that is quicker
/// with the copies included. If a kernel fails, its stores are undone and the host runs the region,
/// since only the host can stop at the right statement.
class Placement {
 public:
  /// The inputs are in the order of their roots, and the arguments are in the run's frame.
  Placement(Region& region, Run& run, std::vector<InputMemory*> inputs, int words);

  /// Whether plain array operations would be quicker than either, as they are where they have a
  /// parallel method for what is a serial loop here.
  bool leaves_it_to_tape() const { return place_ == Place::Tape; }
  /// As `Run::execute`. Each input's `data` is then where the exit's values have it.
  int execute(Run::Watcher& watcher);
  bool ran_on_device() const { return device_run_.has_value(); }
  /// A guess at the seconds that it spent on copies, and on launches that were undone.
  double overhead() const { return overhead_; }
  /// Some bytes of a temporary array, wherever they lie.
  Array temporary(std::byte* start, std::int64_t count) const;

 private:
  /// Memory that inputs lie in. Two pieces do not overlap.
  struct Piece {
    std::byte* low;
    std::byte* high;
    bool is_written;
    /// Its bytes, if they are on the device.
    std::optional<Array> on_device;
    /// While the region runs on the other side: its copy there, and what it was before.
    std::optional<Array> copy = {};
    std::optional<Array> before = {};
  };

  double copy_seconds(bool to_host) const;
  enum class Place : std::uint8_t { Device, Host, Tape };
  Place choose();
  /// Null if a kernel has failed, and all is as it was.
  std::optional<int> execute_on_device(Run::Watcher& watcher);
  int execute_on_host(Run::Watcher& watcher);

  Region& region_;
  Run& run_;
  std::vector<InputMemory*> inputs_;
  std::vector<std::int64_t> words_;
  std::vector<Piece> pieces_;
  /// The inputs on the device that the region may write, and their values before it did.
  std::vector<Array> written_;
  std::vector<Array> saved_;
  std::optional<DeviceRun> device_run_;
  Estimate estimate_;
  Place place_;
  double overhead_ = 0;
};

}  // namespace striate::loops
