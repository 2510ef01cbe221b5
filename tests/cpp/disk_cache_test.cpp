#include "device/disk_cache.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "sandbox.h"

namespace striate::device {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kMiB = 1 << 20;

class DiskCacheTest : public test::Sandbox {
 protected:
  fs::path entry(const Digest& digest) const { return cache / (digest.hex() + ".kernel"); }

  static void age(const fs::path& path, int hours) {
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(hours));
  }

  /// An entry that counts as large, but takes no room.
  fs::path sparse_entry(const std::string& name, std::uintmax_t bytes, int hours) const {
    cache_write(Digest::of(name), name);
    fs::path path = entry(Digest::of(name));
    fs::resize_file(path, bytes);
    age(path, hours);
    return path;
  }

  const Digest key = Digest::of("key");
};

TEST_F(DiskCacheTest, ReturnsWhatWasLastWritten) {
  EXPECT_EQ(cache_read(key), std::nullopt);
  for (const std::string& contents :
       {std::string("a\0b", 3), std::string(), std::string(100000, 'x')}) {
    cache_write(key, contents);
    EXPECT_EQ(cache_read(key), contents);
  }
  EXPECT_EQ(cache_read(Digest::of("other")), std::nullopt);
  EXPECT_EQ(fs::status(cache).permissions(), fs::perms::owner_all);
}

TEST_F(DiskCacheTest, FollowsXdgAndThenHome) {
  set("STRIATE_CACHE_DIR", std::nullopt);
  set("HOME", root / "home");
  set("XDG_CACHE_HOME", root / "xdg");
  cache_write(key, "xdg");
  EXPECT_TRUE(fs::exists(root / "xdg/striate" / entry(key).filename()));
  set("XDG_CACHE_HOME", "relative");
  cache_write(key, "home");
  EXPECT_TRUE(fs::exists(root / "home/.cache/striate" / entry(key).filename()));
  set("HOME", std::nullopt);
  cache_write(key, "nowhere");
  EXPECT_EQ(cache_read(key), std::nullopt);
}

TEST_F(DiskCacheTest, ADamagedEntryIsAMissUntilRewritten) {
  cache_write(key, "contents");
  const std::string whole = test::read_file(entry(key));
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string flipped = whole;
    flipped[i] ^= 1;
    for (const std::string& damaged : {whole.substr(0, i), flipped}) {
      test::write_file(entry(key), damaged);
      EXPECT_EQ(cache_read(key), std::nullopt);
    }
  }
  cache_write(key, "contents");
  EXPECT_EQ(cache_read(key), "contents");
}

TEST_F(DiskCacheTest, AnotherKeysEntryIsAMiss) {
  cache_write(Digest::of("other"), "contents");
  fs::rename(entry(Digest::of("other")), entry(key));
  EXPECT_EQ(cache_read(key), std::nullopt);
}

TEST_F(DiskCacheTest, AFifoIsAMiss) {
  cache_write(key, "contents");
  fs::remove(entry(key));
  ASSERT_EQ(mkfifo(entry(key).c_str(), S_IRWXU), 0);
  EXPECT_EQ(cache_read(key), std::nullopt);
}

TEST_F(DiskCacheTest, IgnoresWhatOthersCanWrite) {
  cache_write(key, "contents");
  for (const fs::path& path : {cache, entry(key)}) {
    for (const fs::perms writer : {fs::perms::group_write, fs::perms::others_write}) {
      fs::permissions(path, writer, fs::perm_options::add);
      EXPECT_EQ(cache_read(key), std::nullopt);
      fs::permissions(path, writer, fs::perm_options::remove);
      EXPECT_EQ(cache_read(key), "contents");
    }
  }
}

TEST_F(DiskCacheTest, IgnoresAnotherUsersFolder) {
  cache_write(key, "contents");
  if (chown(cache.c_str(), geteuid() + 1, getegid()) != 0) GTEST_SKIP() << "chown needs root";
  EXPECT_EQ(cache_read(key), std::nullopt);
  cache_write(Digest::of("other"), "contents");
  EXPECT_FALSE(fs::exists(entry(Digest::of("other"))));
}

TEST_F(DiskCacheTest, AFolderThatCannotBeMadeIsAMiss) {
  test::write_file(cache.parent_path(), "a file");
  cache_write(key, "contents");
  EXPECT_EQ(cache_read(key), std::nullopt);
}

TEST_F(DiskCacheTest, AWriteThatRunsOutOfRoomChangesNothing) {
  cache_write(key, "before");
  const std::ptrdiff_t files = test::count_files(cache);
  test::in_child([&] {
    const rlimit limit{1000, 1000};
    std::signal(SIGXFSZ, SIG_IGN);
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
    cache_write(key, std::string(2000, 'x'));
  });
  EXPECT_EQ(cache_read(key), "before");
  EXPECT_EQ(test::count_files(cache), files);
}

TEST_F(DiskCacheTest, AWriterThatIsKilledHalfwayChangesNothing) {
  cache_write(key, "before");
  const std::ptrdiff_t files = test::count_files(cache);
  const pid_t child = fork();
  if (child == 0) {
    const rlimit limit{1000, 1000};
    std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
    setrlimit(RLIMIT_FSIZE, &limit);
    cache_write(key, std::string(2000, 'x'));
    _exit(0);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  ASSERT_TRUE(WIFSIGNALED(status));
  EXPECT_EQ(test::count_files(cache), files + 1) << "its draft is left for a sweep";
  EXPECT_EQ(cache_read(key), "before");
  cache_write(key, "after");
  EXPECT_EQ(cache_read(key), "after");
}

TEST_F(DiskCacheTest, EvictsTheLeastRecentlyUsedOnceEnoughIsWritten) {
  cache_write(key, "old but read");
  age(entry(key), 9);
  const fs::path older = sparse_entry("older", 200 * kMiB, 3);
  const fs::path newer = sparse_entry("newer", 200 * kMiB, 2);
  const fs::path abandoned = entry(key).concat(".0123abcd");
  const fs::path unrelated = cache / "notes.kernel";
  for (const fs::path& path : {abandoned, unrelated}) {
    test::write_file(path, "text");
    age(path, 9);
  }
  ASSERT_TRUE(cache_read(key));

  cache_write(Digest::of("small"), "too little for a sweep");
  EXPECT_TRUE(fs::exists(older));
  cache_write(Digest::of("large"), std::string(16 * kMiB, 'x'));
  EXPECT_FALSE(fs::exists(older));
  EXPECT_FALSE(fs::exists(abandoned));
  EXPECT_TRUE(fs::exists(newer));
  EXPECT_TRUE(fs::exists(unrelated));
  EXPECT_EQ(cache_read(key), "old but read");
}

TEST_F(DiskCacheTest, ReadersSeeWholeEntriesWhileOthersWrite) {
  test::on_threads(4, [&](int thread) {
    for (int step = 0; step < 50; ++step) {
      cache_write(key, std::string(50000, static_cast<char>('a' + thread)));
      const std::string seen = cache_read(key).value_or("missed");
      ASSERT_EQ(seen, std::string(50000, seen[0]));
    }
  });
}

}  // namespace
}  // namespace striate::device
