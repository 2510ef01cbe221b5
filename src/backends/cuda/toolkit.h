#pragma once

#include "device/process/libraries.h"

namespace striate::cuda {

using device::Symbol;

/// The releases of CUDA whose libraries striate knows.
inline constexpr int kOldestMajor = 12;
inline constexpr int kNewestMajor = 13;

/// The newest whose libraries serve an architecture such as 90 on a driver for CUDA `driver_major`.
int toolkit_major(int architecture, int driver_major);

/// Where an installed toolkit may keep its libraries.
std::vector<std::filesystem::path> toolkit_folders();

/// Where the headers may be that were installed with one of the toolkit's libraries.
std::vector<std::filesystem::path> header_folders(const std::filesystem::path& library);

struct ToolkitLibrary {
  /// As in "libcublas.so", and in the name of its wheel.
  const char* file;
  const char* wheel;
  /// How far the number that ends its file name is behind CUDA's.
  int lag = 0;
};

/// Opens the library of that release of CUDA, or of an older one. Throws DeviceError, saying what
/// to install.
void* open_toolkit_library(const ToolkitLibrary& library, int major);

}  // namespace striate::cuda
