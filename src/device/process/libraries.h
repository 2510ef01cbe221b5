#pragma once

#include <filesystem>
#include <string>
#include <vector>

/// Shared libraries that are loaded at run time. They are never unloaded.
namespace striate::device {

/// Converts to a pointer to the function of this name, whatever its type. Throws DeviceError.
struct Symbol {
  template <class Function>
  operator Function*() const {
    return reinterpret_cast<Function*>(address());
  }
  void* address() const;

  void* library;
  const char* name;
};

/// Adds a folder to search before the system's, such as a wheel's.
void add_library_folder(const std::string& folder);

/// Tries the file names in the added folders, on the loader's path, and then in `last_folders`.
/// Null if no such file exists. Throws DeviceError, with the loader's reason, if some exist but
/// none loads.
void* open_library(const std::vector<std::string>& names,
                   const std::vector<std::filesystem::path>& last_folders = {});

}  // namespace striate::device
