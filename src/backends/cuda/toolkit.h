#pragma once

#include "device/process/libraries.h"

/// Finds the CUDA Toolkit's libraries and headers at run time, in pip's wheels or in an
/// installation.
namespace striate::cuda {

using device::Symbol;

/// The releases of CUDA whose libraries striate knows.
inline constexpr int kOldestMajor = 12;
inline constexpr int kNewestMajor = 13;

/// The newest release whose libraries serve an architecture such as 90 on a driver for CUDA
/// `driver_major`.
int toolkit_major(int architecture, int driver_major);

/// Where an installed toolkit may keep its libraries.
std::vector<std::filesystem::path> toolkit_folders();

/// The folders that may hold the headers that were installed with `library`.
std::vector<std::filesystem::path> header_folders(const std::filesystem::path& library);

struct ToolkitLibrary {
  /// The library's name in its file, as "cublas" is in "libcublas.so", and in its wheel.
  const char* file;
  const char* wheel;
  /// How far the number that ends its file name lags behind CUDA's major version.
  int lag = 0;
};

/// Opens the library of CUDA `major`, or of an older release. Throws DeviceError, saying what to
/// install.
void* open_toolkit_library(const ToolkitLibrary& library, int major);

}  // namespace striate::cuda
