#pragma once

#include <cstddef>
#include <cstdint>

/// The types and constants of the CUDA driver API that striate uses. Their layouts and values are
/// those of NVIDIA's cuda.h, which the build does not need.
namespace striate::cuda {

using CUresult = int;
using CUdevice = int;
using CUdeviceptr = unsigned long long;
using CUcontext = struct CUctx_st*;
using CUmodule = struct CUmod_st*;
using CUfunction = struct CUfunc_st*;
using CUstream = struct CUstream_st*;
using CUevent = struct CUevent_st*;

/// An address as the driver takes it. The host and all devices share one address space, so this
/// serves memory of any kind.
inline CUdeviceptr unified(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

inline constexpr CUresult kSuccess = 0;
inline constexpr CUresult kInvalidValue = 1;
inline constexpr CUresult kOutOfMemory = 2;
inline constexpr CUresult kNotInitialized = 3;
inline constexpr CUresult kNoDevice = 100;
inline constexpr CUresult kInvalidContext = 201;
inline constexpr CUresult kMapFailed = 205;
inline constexpr CUresult kOperatingSystem = 304;
inline constexpr CUresult kInvalidHandle = 400;
inline constexpr CUresult kNotReady = 600;
inline constexpr CUresult kPeerAccessAlreadyEnabled = 704;
inline constexpr CUresult kPeerAccessNotEnabled = 705;
inline constexpr CUresult kHostMemoryAlreadyRegistered = 712;
inline constexpr CUresult kNotPermitted = 800;
inline constexpr CUresult kNotSupported = 801;

inline constexpr CUdevice kHostDevice = -1;
inline constexpr std::uintptr_t kLegacyStream = 1;
inline constexpr std::uintptr_t kPerThreadStream = 2;

inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventDisableTiming = 2;
inline constexpr unsigned kAttachGlobal = 1;
inline constexpr unsigned kIpcLazyEnablePeerAccess = 1;
// These two are the same for allocating and for registering host memory.
inline constexpr unsigned kHostPortable = 1;
inline constexpr unsigned kHostDeviceMap = 2;

enum class Attribute : int {
  MaxThreadsPerBlock = 1,
  MaxSharedMemoryPerBlock = 8,
  WarpSize = 10,
  MaxPitch = 11,
  ClockRate = 13,  // in kHz
  MultiprocessorCount = 16,
  CanMapHostMemory = 19,
  L2CacheSize = 38,
  ComputeCapabilityMajor = 75,
  ComputeCapabilityMinor = 76,
  ConcurrentManagedAccess = 89,
  CooperativeLaunch = 95,
  MaxSharedMemoryPerBlockOptIn = 97,
  HostRegisterSupported = 99,
  IpcEventSupported = 125,
};

enum class FunctionAttribute : int {
  MaxThreadsPerBlock = 0,
  SharedBytes = 1,
  Registers = 4,
  MaxDynamicSharedBytes = 8,
};

enum class PointerAttribute : int {
  MemoryType = 2,
  IsManaged = 8,
  DeviceOrdinal = 9,
  RangeStart = 11,
  RangeSize = 12,
};

enum class MemoryType : unsigned { Unknown = 0, Host = 1, Device = 2, Unified = 4 };

enum class MemoryAdvice : int {
  SetReadMostly = 1,
  UnsetReadMostly = 2,
  SetPreferredLocation = 3,
  UnsetPreferredLocation = 4,
  SetAccessedBy = 5,
  UnsetAccessedBy = 6,
};

struct CUipcMemHandle {
  char reserved[64];
};

/// `CUDA_MEMCPY2D`, which lists the same fields for each side.
struct Memcpy2D {
  struct Side {
    std::size_t x = 0;
    std::size_t y = 0;
    MemoryType type = MemoryType::Unified;
    void* host = nullptr;
    CUdeviceptr address = 0;
    void* array = nullptr;
    std::size_t pitch = 0;
  };

  Side from;
  Side to;
  std::size_t width;
  std::size_t height;
};

}  // namespace striate::cuda
