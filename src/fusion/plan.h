#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "device/backend.h"
#include "fusion/spec.h"

namespace striate::fusion {

/// Where a buffer starts: `offset` bytes after the view `anchor`, or if that is -1 after the start
/// of the storage. Storages past those of the tape are scratch.
struct Binding {
  int storage;
  int anchor;
  std::int64_t offset;
};

/// One kernel of a plan, with the arguments to launch it with.
struct Launch {
  Spec spec;
  std::int64_t groups = 0;
  std::vector<Binding> buffers;
  std::vector<std::uint64_t> sizes;
  /// Indices into the tape's constants.
  std::vector<int> constants;
  Shape shape;
  std::string_view reason;
  /// The bytes that the kernel reads and writes.
  std::int64_t bytes = 0;
  /// During a profile, where in the program the kernel's last node was recorded.
  int origin = 0;
  /// Present if the launch could run in bands. Its grain is the one to use there.
  std::optional<device::Footprint> footprint;
  /// Whether it does, and whether it is the last of its run.
  bool in_bands = false;
  bool ends_bands = false;
};

/// The memory that running a tape needs.
struct Placement {
  /// The sizes of the blocks to allocate. Temporaries whose lifetimes do not overlap share a block,
  /// which fits the largest of them.
  std::vector<std::int64_t> blocks;
  /// For each storage, its block, or -1 if it is resident or never reaches memory.
  std::vector<int> homes;
};

/// How to run a tape, and every other tape that has the same key.
struct Plan : Placement {
  std::vector<Launch> launches;
};

/// Plans a tape. Where fusing would need much more memory than NumPy does, the tape is cut into
/// stages.
Plan make_plan(const Tape& tape, const device::Target& target);

/// A digest of all that `make_plan` reads. It leaves out the values of constants. For offsets into
/// resident storages, it keeps only their equality, alignment and overlaps.
Digest plan_key(const Tape& tape, const device::Target& target);

}  // namespace striate::fusion
