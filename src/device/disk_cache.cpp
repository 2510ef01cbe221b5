#include "device/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <random>
#include <vector>

#include "core/settings.h"
#include "device/process/file.h"

// An entry is a checksum and then the contents. Its modification time is that of its last use.
// Every access goes through one descriptor of the folder, so the folder that was checked is the one
// that is used.
namespace striate::device {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kLimitBytes = std::int64_t{256} << 20;
/// A sweep frees this much below the limit, and the next comes when as much has been written.
constexpr std::int64_t kSweepBytes = kLimitBytes / 16;
constexpr std::int64_t kBlockBytes = 4096;
constexpr std::size_t kDigestDigits = 32;
constexpr std::string_view kExtension = ".kernel";

fs::path folder_path() {
  if (fs::path chosen = setting("STRIATE_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const fs::path base = setting("XDG_CACHE_HOME"); base.is_absolute()) return base / "striate";
  if (const fs::path home = setting("HOME"); home.is_absolute()) return home / ".cache/striate";
  return {};
}

void create_private_folders(const fs::path& path) {
  fs::path prefix;
  for (const fs::path& part : path) {
    prefix /= part;
    mkdir(prefix.c_str(), S_IRWXU);
  }
}

bool is_private(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

File open_folder(const fs::path& path) {
  File folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat status {};
  if (fstat(folder.descriptor(), &status) != 0 || !is_private(status)) return File();
  return folder;
}

// Without O_NONBLOCK, a stray FIFO would hang the call.
File open_in(const File& folder, const std::string& name, int flags) {
  return File(openat(folder.descriptor(), name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                     S_IRUSR | S_IWUSR));
}

std::string entry_name(const Digest& key) { return key.hex().append(kExtension); }

/// Also true for what a killed writer left. The folder may hold other files of the user's.
bool is_entry_name(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kDigestDigits &&
         name.substr(kDigestDigits).starts_with(kExtension);
}

/// Covers the key, so that an entry under the wrong name is rejected too.
std::string checksum(const Digest& key, std::string_view contents) {
  Hasher hasher;
  hasher.add_each(key, Digest::of(contents));
  return hasher.digest().hex();
}

std::int64_t blocks(std::int64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes; }

struct Entry {
  std::string name;
  std::int64_t bytes;
  std::pair<std::int64_t, std::int64_t> last_use;
};

std::vector<Entry> list_entries(const File& folder) {
  const auto close_listing = [](DIR* listing) { closedir(listing); };
  const std::unique_ptr<DIR, decltype(close_listing)> listing(
      opendir(fmt::format("/proc/self/fd/{}", folder.descriptor()).c_str()));
  std::vector<Entry> entries;
  if (!listing) return entries;
  while (const dirent* item = readdir(listing.get())) {
    struct stat status {};
    if (is_entry_name(item->d_name) &&
        fstatat(folder.descriptor(), item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      entries.push_back({item->d_name,
                         blocks(status.st_size) * kBlockBytes,
                         {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
    }
  }
  return entries;
}

void sweep(const File& folder) {
  std::vector<Entry> entries = list_entries(folder);
  std::sort(entries.begin(), entries.end(),
            [](const Entry& a, const Entry& b) { return a.last_use > b.last_use; });
  std::int64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > kLimitBytes - kSweepBytes) unlinkat(folder.descriptor(), entry.name.c_str(), 0);
  }
}

/// The tally file gains a byte for each block written since the last sweep. Appending needs no
/// lock, and counts the writes of all processes, however short their lives.
void account_for(const File& folder, std::int64_t bytes) {
  const File tally = open_in(folder, "striate.tally", O_WRONLY | O_CREAT | O_APPEND);
  const bool counted = tally.write(std::string(blocks(bytes), '.'));
  if (counted && lseek(tally.descriptor(), 0, SEEK_END) < blocks(kSweepBytes)) return;
  if (ftruncate(tally.descriptor(), 0) == 0) sweep(folder);
}

}  // namespace

std::optional<std::string> cache_read(const Digest& key) {
  const File folder = open_folder(folder_path());
  if (!folder) return std::nullopt;
  const File file = open_in(folder, entry_name(key), O_RDONLY);
  struct stat status {};
  if (fstat(file.descriptor(), &status) != 0 || !is_private(status) || !S_ISREG(status.st_mode) ||
      status.st_size > kLimitBytes) {
    return std::nullopt;
  }
  const std::optional<std::string> entry = file.read();
  if (!entry || entry->size() < kDigestDigits) return std::nullopt;
  std::string contents = entry->substr(kDigestDigits);
  if (!entry->starts_with(checksum(key, contents))) return std::nullopt;
  futimens(file.descriptor(), nullptr);
  return contents;
}

void cache_write(const Digest& key, std::string_view contents) {
  const fs::path path = folder_path();
  create_private_folders(path);
  const File folder = open_folder(path);
  if (!folder) return;

  // The name is random because process ids repeat among containers that share a folder. There is no
  // fsync, because the checksum catches what a crash tears.
  const std::string name = entry_name(key);
  const std::string draft = fmt::format("{}.{:08x}", name, std::random_device()());
  const File file = open_in(folder, draft, O_WRONLY | O_CREAT | O_EXCL);
  if (!file) return;
  const std::string entry = checksum(key, contents).append(contents);
  if (file.write(entry) &&
      renameat(folder.descriptor(), draft.c_str(), folder.descriptor(), name.c_str()) == 0) {
    account_for(folder, std::ssize(entry));
  } else {
    unlinkat(folder.descriptor(), draft.c_str(), 0);
  }
}

}  // namespace striate::device
