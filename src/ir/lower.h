#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "ir/kernel.h"

/// Lowering: the passes between a builder and a back end. Every kernel goes through `lower`, and
/// nothing else runs a pass.
namespace striate::ir {

/// Selects the passes that only users' kernels need. The library's own kernels are built in their
/// device's form.
struct LowerOptions {
  /// Whether the device runs items in turn, so that one which waits must make way for the others.
  bool items_take_turns = false;
  /// The results of the user's atomics, and the user's fences, by which waits are recognised.
  std::set<Id> signals = {};
  /// Whether to drop the launch words that the kernel does not read.
  bool drop_unused_arguments = false;
  /// Whether to turn items into lane loops.
  bool items_as_lanes = false;
};

struct Lowered {
  Kernel kernel;
  /// With `drop_unused_arguments`: the old number of each launch word that is left.
  std::vector<int> used_arguments = {};
  /// The local memory that the items of a group share, without the buffers that the split into
  /// lanes adds.
  std::int64_t local_bytes = 0;
};

/// Runs the passes, and throws InternalError if the kernel breaks the rules of kernel.h. If
/// `STRIATE_DUMP_IR` is 1, it prints the kernel to stderr as it comes and after each pass.
Lowered lower(Kernel kernel, const LowerOptions& options = {});

/// These let a back end add its own passes to the output of `STRIATE_DUMP_IR`.
bool dumps_passes();
void dump_pass(std::string_view pass, std::string_view result);

}  // namespace striate::ir
