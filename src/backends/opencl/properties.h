#pragma once

#include <string>

#include "backends/opencl/api.h"
#include "codegen/printer.h"
#include "device/backend.h"

namespace striate::opencl {

/// How a device's memory is allocated and named, the most capable first.
enum class MemoryModel : std::uint8_t {
  Usm,      // Intel's unified shared memory: addresses, of all three kinds
  Svm,      // shared virtual memory: addresses, which the host can use if they are fine-grained
  Buffers,  // handles
};

/// What a device and its driver offer, less the features that `STRIATE_OPENCL_DISABLE` lists: any
/// of "usm", "svm", "float64", "fences" and "host_atomics", with commas between them.
struct Properties {
  /// Queries a device. Throws DeviceError if it cannot run striate's kernels.
  static Properties of(cl_platform_id platform, cl_device_id device, int index);

  cl_platform_id platform;
  cl_device_id device;
  DeviceInfo info = {};
  device::Target target = {};
  MemoryModel memory_model = MemoryModel::Buffers;
  /// The flags of `clSVMAlloc` for memory that the host reaches.
  cl_ulong fine_grain = CL_MEM_SVM_FINE_GRAIN_BUFFER;
  /// The kinds of memory in which kernels cannot use atomics.
  std::vector<MemoryKind> without_atomics = {};
  codegen::OpenclDialect dialect = {};
  /// The compiler's options for OpenCL C 1.2, and for the later version that scoped atomics need.
  std::string build_options = {};
  std::string scoped_build_options = {};
  /// All that a program's binary depends on besides its text.
  std::string compiler_identity = {};
};

}  // namespace striate::opencl
