#include "device/process/libraries.h"

#include <dlfcn.h>

#include <cerrno>
#include <system_error>

#include "core/error.h"
#include "device/process/threads.h"

namespace striate::device {
namespace {

namespace fs = std::filesystem;

std::mutex folders_mutex;
[[maybe_unused]] const int kHeldAcrossFork = hold_across_fork<folders_mutex>();

std::vector<fs::path>& added_folders() {
  return on_first_use([] { return new std::vector<fs::path>; });
}

/// Whether the loader's error says that this file is missing, rather than one of its dependencies.
bool says_absent(const std::string& error, const std::string& path) {
  return error.starts_with(path + ':') && error.ends_with(std::generic_category().message(ENOENT));
}

}  // namespace

void* Symbol::address() const {
  void* found = dlsym(library, name);
  if (found == nullptr) fail<DeviceError>("{}: install a newer version of it", dlerror());
  return found;
}

void add_library_folder(const std::string& folder) {
  const std::lock_guard lock(folders_mutex);
  added_folders().emplace_back(folder);
}

void* open_library(const std::vector<std::string>& names,
                   const std::vector<fs::path>& last_folders) {
  std::vector<fs::path> folders;
  {
    const std::lock_guard lock(folders_mutex);
    folders = added_folders();
  }
  // An empty folder name leaves the search to the loader.
  folders.emplace_back();
  folders.insert(folders.end(), last_folders.begin(), last_folders.end());
  const HoldExit hold;
  std::string trouble;
  for (const fs::path& folder : folders) {
    for (const std::string& name : names) {
      const std::string path = folder / name;
      if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
      if (const std::string error = dlerror(); trouble.empty() && !says_absent(error, path))
        trouble = fmt::format("{} is installed, but cannot be loaded ({})", name, error);
    }
  }
  if (!trouble.empty()) fail<DeviceError>("{}: reinstall it and what it depends on", trouble);
  return nullptr;
}

}  // namespace striate::device
