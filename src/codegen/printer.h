#pragma once

#include <string>
#include <vector>

#include "ir/kernel.h"

namespace striate::codegen {

/// Header-free CUDA for a kernel with items. It defines `extern "C" __global__ void <name>`, whose
/// parameters are the passed buffers and then the arguments.
std::string print_cuda(const ir::Kernel& kernel);

/// What differs between OpenCL's devices and compilers.
struct OpenclDialect {
  /// Whether each passed buffer is followed by a `ulong`: the byte offset at which the kernel's
  /// view of that buffer starts.
  bool offsets = false;
  /// Whether the text is for PoCL. It then declares the built-in functions that it calls, so that
  /// the compiler can skip its header, and it avoids that compiler's slow and wrong cases.
  bool pocl = false;
  /// Whether the compiler may repeat a load after a barrier, when the memory has changed.
  bool repeats_loads = false;

  /// How accesses are ordered beyond one group.
  enum class Fences : std::uint8_t {
    None,       // OpenCL C 1.2 has only `mem_fence`, which covers a group
    Device,     // by the scopes of OpenCL C 2.0, up to the device
    System,     // likewise, up to all devices and the host
    Ptx,        // by NVIDIA's own instruction
    Processor,  // by the CPU's, which covers the machine
  };
  Fences fences = Fences::None;
};

/// OpenCL C for a kernel with items. It defines `__kernel void <name>`, whose parameters are the
/// passed buffers, the arguments, and a `ulong`: the id of the first group that is enqueued. A
/// Shuffle becomes PTX, which only NVIDIA's driver takes.
std::string print_opencl(const ir::Kernel& kernel, OpenclDialect dialect);

/// Whether a kernel's text needs the type `double`.
bool uses_float64(const ir::Kernel& kernel);

}  // namespace striate::codegen
