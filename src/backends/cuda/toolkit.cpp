#include "backends/cuda/toolkit.h"

#include <algorithm>

#include "core/error.h"
#include "core/settings.h"

namespace striate::cuda {

int toolkit_major(int architecture, int driver_major) {
  // CUDA 13 dropped the architectures before Turing.
  return architecture < 75 ? kOldestMajor : std::min(driver_major, kNewestMajor);
}

std::vector<std::filesystem::path> toolkit_folders() {
  std::vector<std::filesystem::path> folders;
  const std::filesystem::path roots[] = {setting("CUDA_HOME"), setting("CUDA_PATH"),
                                         "/usr/local/cuda"};
  for (const std::filesystem::path& root : roots) {
    if (root.empty()) continue;
    for (const char* folder : {"lib64", "lib"}) folders.push_back(root / folder);
  }
  return folders;
}

std::vector<std::filesystem::path> header_folders(const std::filesystem::path& library) {
  const std::filesystem::path root = canonical(library).parent_path().parent_path();
  // A toolkit, or CUDA 13's wheels, which share one folder.
  std::vector<std::filesystem::path> folders = {root / "include", root / "include/cccl"};
  // Each of CUDA 12's wheels has its own folder.
  for (const char* wheel : {"cuda_runtime", "cuda_cccl", "cuda_nvcc", "curand"})
    folders.push_back(root.parent_path() / wheel / "include");
  // Another package may have brought NVRTC's wheel without those of the headers.
  for (const std::filesystem::path& libraries : toolkit_folders()) {
    for (const char* headers : {"include", "include/cccl"})
      folders.push_back(libraries.parent_path() / headers);
  }
  return folders;
}

void* open_toolkit_library(const ToolkitLibrary& library, int major) {
  std::vector<std::string> names;
  for (int each = major; each >= kOldestMajor; --each)
    names.push_back(fmt::format("lib{}.so.{}", library.file, each - library.lag));
  if (void* opened = device::open_library(names, toolkit_folders())) return opened;
  fail<DeviceError>(
      "NVIDIA's library lib{}.so.{} is missing: run `pip install nvidia-{}{}`, or install CUDA "
      "Toolkit {} and set CUDA_HOME",
      library.file, major - library.lag, library.wheel, major == kOldestMajor ? "-cu12" : "",
      major);
}

}  // namespace striate::cuda
