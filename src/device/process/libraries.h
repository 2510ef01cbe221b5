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

/// One to search before the system's, such as a wheel's.
void add_library_folder(const std::string& folder);

/// Tries the file names in the added folders, on the loader's path, and then in `last_folders`.
/// Null if there is none. Throws DeviceError, with the loader's reason, if all there are fail.
void* open_library(const std::vector<std::string>& names,
                   const std::vector<std::filesystem::path>& last_folders = {});

}  // namespace striate::device
