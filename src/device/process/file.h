#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace striate::device {

/// Owns a file descriptor, or holds the -1 of a call that failed.
class File {
 public:
  explicit File(int descriptor = -1) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  int descriptor() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }

  /// The whole of a regular file, wherever its position is.
  std::optional<std::string> read() const;
  /// Whether all the bytes were written.
  bool write(std::string_view bytes) const;

 private:
  int descriptor_;
};

/// Text that changes when the program or library at `path` is replaced. Empty if there is none.
std::string file_identity(const std::filesystem::path& path);

}  // namespace striate::device
