#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "striate/array.h"

/// Counters of the library's work, and reports of how recorded operations fuse into kernels.
namespace striate {

/// Totals over all devices since the process began. Reading them starts no work.
struct Stats {
  std::int64_t launches;
  /// Distinct kernels generated.
  std::int64_t compiles;
  /// How many of the generated kernels got their machine code from a compiler, and how many from
  /// the disk cache.
  std::int64_t compiler_runs;
  std::int64_t disk_hits;
  /// Flushes that found no plan in the plan cache.
  std::int64_t plans;
  std::int64_t bytes_in_use;
  /// The most that `bytes_in_use` has been since `reset_peak`.
  std::int64_t peak_bytes;
  /// Free blocks that the pools keep for reuse.
  std::int64_t bytes_cached;
};
Stats stats();
void reset_peak();

/// What `explain` says of one kernel.
struct KernelReport {
  std::string device;
  std::string schedule;
  Shape shape;
  std::vector<std::string> operations;
  /// Why this kernel is not part of the one before. Empty for the first.
  std::string reason;
  std::string source;
};

/// The kernels that a flush would now run for these arrays, or for all arrays when given none.
/// Runs nothing.
std::vector<KernelReport> explain(std::span<const Array> arrays = {});
template <std::same_as<Array>... More>
std::vector<KernelReport> explain(const Array& first, const More&... more) {
  return explain(std::array<Array, 1 + sizeof...(More)>{first, more...});
}
std::string to_string(const std::vector<KernelReport>& kernels);

}  // namespace striate
