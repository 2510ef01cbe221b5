#include "backends/cuda/toolkit.h"

#include <algorithm>
#include <cstdlib>

#include "core/error.h"

namespace striate::cuda {

int toolkit_major(int architecture, int driver_major) {
  // CUDA 13 dropped the architectures before Turing.
  return architecture < 75 ? kOldestMajor : std::min(driver_major, kNewestMajor);
}

std::vector<std::filesystem::path> toolkit_folders() {
  std::vector<std::filesystem::path> folders;
  const char* const roots[] = {std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"),
                               "/usr/local/cuda"};
  for (const char* root : roots) {
    if (root == nullptr || *root == 0) continue;
    for (const char* folder : {"lib64", "lib"})
      folders.push_back(std::filesystem::path(root) / folder);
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
