#include "backends/cpu/compiler/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>
#include <span>
#include <system_error>
#include <thread>

#include "core/error.h"
#include "device/process/threads.h"

namespace striate::cpu {
namespace {

using device::File;

/// How long a program has to remove its temporary files once it is told to stop.
constexpr std::chrono::milliseconds kGraceTime(500);
constexpr std::size_t kQuotedBytes = 4000;

[[noreturn]] void fail_system(std::string_view action, int error = errno) {
  fail<DeviceError>("cannot {}: {}", action, std::generic_category().message(error));
}

/// Starts the leader of a new process group, with `files[i]` as its descriptor `i`.
pid_t spawn(std::vector<std::string>& command, std::span<const File* const> files) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  // The copies lie above all the targets, so that placing one cannot overwrite another.
  const auto count = static_cast<int>(files.size());
  std::vector<File> copies;
  for (const File* file : files) {
    if (!copies.emplace_back(fcntl(file->descriptor(), F_DUPFD_CLOEXEC, count))) {
      fail_system("duplicate a file descriptor");
    }
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; target < count; ++target) {
    posix_spawn_file_actions_adddup2(&actions, copies[target].descriptor(), target);
  }

  // It must not inherit the signals that this thread blocks, or that this process ignores.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_system(fmt::format("run `{}`", command[0]), error);
  return child;
}

/// A pipe through which nothing is sent. A process group holds its reading end, and gets SIGTERM
/// from the kernel when the writing end closes. Unlike an exit handler, that also covers `_exit`
/// and a fatal signal.
class Lifeline {
 public:
  Lifeline() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_system("create a pipe");
    reader_ = File(ends[0]);
    writer_ = File(ends[1]);
  }

  const File& reader() const { return reader_; }

  void attach(pid_t group) const {
    fcntl(reader_.descriptor(), F_SETOWN, -group);
    fcntl(reader_.descriptor(), F_SETSIG, SIGTERM);
    fcntl(reader_.descriptor(), F_SETFL, O_ASYNC);
  }

 private:
  File reader_;
  File writer_;
};

/// The child's wait status, unless time runs out. If the program ignores SIGCHLD, the status is
/// lost and reads as success.
std::optional<int> wait_for(pid_t child, std::chrono::milliseconds time_limit) {
  const auto deadline = std::chrono::steady_clock::now() + time_limit;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return status;
}

void stop(pid_t group) {
  kill(-group, SIGTERM);
  if (wait_for(group, kGraceTime)) return;
  kill(-group, SIGKILL);
  wait_for(group, kGraceTime);
}

std::string describe(std::optional<int> status, std::chrono::milliseconds time_limit) {
  if (!status) return fmt::format("did not finish within {} ms", time_limit.count());
  if (WIFSIGNALED(*status)) return fmt::format("was killed by signal {}", WTERMSIG(*status));
  return fmt::format("exited with status {}", WEXITSTATUS(*status));
}

}  // namespace

File memory_file(std::string_view contents) {
  File file(memfd_create("striate", MFD_CLOEXEC));
  if (!file || !file.write(contents)) fail_system("create a file in memory");
  lseek(file.descriptor(), 0, SEEK_SET);
  return file;
}

std::string run_program(std::vector<std::string> command, std::string_view input,
                        std::chrono::milliseconds time_limit) {
  const File source = memory_file(input);
  const File log = memory_file("");
  const File result = memory_file("");
  const Lifeline lifeline;
  const pid_t child = [&] {
    const device::HoldExit until_attached;
    const pid_t group =
        spawn(command, std::array{&source, &log, &log, &result, &lifeline.reader()});
    lifeline.attach(group);
    return group;
  }();

  const std::optional<int> status = wait_for(child, time_limit);
  if (!status) stop(child);
  if (status != 0) {
    const std::string printed = log.read().value_or("").substr(0, kQuotedBytes);
    fail<DeviceError>("`{}` {}{}{}", command[0], describe(status, time_limit),
                      printed.empty() ? "" : ":\n", printed);
  }
  return result.read().value_or("");
}

}  // namespace striate::cpu
