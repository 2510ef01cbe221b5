#include "device/process/file.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace striate::device {

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::optional<std::string> File::read() const {
  std::string contents;
  std::array<char, 16384> buffer{};
  while (true) {
    const auto position = static_cast<off_t>(contents.size());
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(descriptor_, buffer.data(), buffer.size(), position));
    if (count < 0) return std::nullopt;
    if (count == 0) return contents;
    contents.append(buffer.data(), count);
  }
}

bool File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count <= 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

std::string file_identity(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path target = std::filesystem::canonical(path, error);
  struct stat status {};
  if (error || stat(target.c_str(), &status) != 0) return "";
  return fmt::format("{} {} {}.{}", target.string(), status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

}  // namespace striate::device
