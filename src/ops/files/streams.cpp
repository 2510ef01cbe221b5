#include "ops/files/streams.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "core/blocking.h"
#include "striate/files.h"

namespace striate::ops {
namespace {

namespace fs = std::filesystem;

/// Throws for the system call that has just failed.
[[noreturn]] void fail_on(std::string_view action, const fs::path& path) {
  const std::error_code code(errno, std::generic_category());
  throw OSError(fmt::format("{} '{}': {}", action, path.string(), code.message()), code);
}

/// Opening a pipe waits for its other end.
device::File open_file(const fs::path& path, int flags, mode_t mode = 0) {
  const BlockingRegion region;
  return device::File(
      static_cast<int>(TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_CLOEXEC, mode))));
}

/// Unlike `canonical`, it also follows a link to a file that does not exist yet.
fs::path follow_links(fs::path path) {
  // Linux follows no more than this.
  constexpr int kMostLinks = 40;
  for (int i = 0; i < kMostLinks; ++i) {
    std::error_code no_link;
    const fs::path next = fs::read_symlink(path, no_link);
    if (no_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

}  // namespace

InputFile::InputFile(fs::path path) : path_(std::move(path)), file_(open_file(path_, O_RDONLY)) {
  struct stat status {};
  if (!file_ || fstat(file_.descriptor(), &status) != 0) fail_on("load: cannot open", path_);
  if (S_ISREG(status.st_mode)) remaining_ = status.st_size;
}

std::size_t InputFile::read(std::span<char> buffer) {
  const BlockingRegion region;
  std::size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(::read(file_.descriptor(), &buffer[done], buffer.size() - done));
    if (count < 0) fail_on("load: cannot read", path_);
    if (count == 0) break;
    done += count;
    if (remaining_) *remaining_ -= count;
  }
  return done;
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  // Opening the existing file changes nothing, and fails if it is read-only, as renaming would not.
  if (device::File existing = open_file(path_, O_WRONLY)) {
    struct stat status {};
    if (fstat(existing.descriptor(), &status) != 0) fail_on("save: cannot open", path_);
    if (!S_ISREG(status.st_mode)) {
      file_ = std::move(existing);
      return;
    }
    permissions_ = static_cast<fs::perms>(status.st_mode) & fs::perms::all;
  } else if (errno != ENOENT) {
    fail_on("save: cannot open", path_);
  }
  target_ = follow_links(path_);
  std::random_device random;
  draft_ = target_.parent_path() / fmt::format(".striate-{:08x}{:08x}.tmp", random(), random());
  // The draft of a private file must be private too.
  file_ = open_file(draft_, O_WRONLY | O_CREAT | O_EXCL, permissions_ ? 0600 : 0666);
  if (!file_) fail_on("save: cannot create a file in the folder of", path_);
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  const BlockingRegion region;
  if (!file_.write(bytes)) fail_on("save: cannot write", path_);
}

void OutputFile::commit() {
  if (draft_.empty()) return;
  const BlockingRegion region;
  // Some file systems have no permissions to set, which is no reason to fail.
  if (permissions_) fchmod(file_.descriptor(), static_cast<mode_t>(*permissions_));
  // A full disk may show only now, and after a crash the name must not lead to unwritten blocks.
  if (fsync(file_.descriptor()) != 0) fail_on("save: cannot write", path_);
  if (rename(draft_.c_str(), target_.c_str()) != 0) fail_on("save: cannot write", path_);
  draft_.clear();
}

}  // namespace striate::ops
