#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "device/process/file.h"

/// The files of `load` and `save`. Each failure is an OSError that names the function and the path.
namespace striate::ops {

class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  /// Gives the number of bytes read, which is short only at the end of the file.
  std::size_t read(std::span<char> buffer);
  /// How many bytes are left. Empty for a pipe or a device.
  std::optional<std::int64_t> remaining() const { return remaining_; }

 private:
  std::filesystem::path path_;
  device::File file_;
  std::optional<std::int64_t> remaining_;
};

/// Writes to a temporary file beside the target, the draft, which `commit` renames. Without a
/// commit the draft is removed, and the target stays as it was. A pipe or a device is written
/// directly.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);
  void commit();

 private:
  std::filesystem::path path_;
  /// Where the path's symbolic links lead.
  std::filesystem::path target_;
  std::filesystem::path draft_;
  /// The permissions of the file that is replaced, if there is one.
  std::optional<std::filesystem::perms> permissions_;
  device::File file_;
};

}  // namespace striate::ops
