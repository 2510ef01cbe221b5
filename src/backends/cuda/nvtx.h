#pragma once

#include <string>

/// Ranges for tools such as Nsight, in the NVTX domain "striate". They serve every device, and need
/// no driver. Thread-safe.
namespace striate::cuda {

/// Whether the process was started under a tool that listens. This loads nothing.
bool nvtx_tool_attached() noexcept;

/// A range on the calling thread, which lasts until the object is destroyed. It does nothing with
/// no tool, or no NVTX library.
class NvtxRange {
 public:
  explicit NvtxRange(const std::string& message);
  ~NvtxRange();
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
};

}  // namespace striate::cuda
