#pragma once

#include <functional>
#include <memory>
#include <string>

/// Turns C text into machine code with the system's compiler: `$CC`, else `cc`. All of it is
/// thread-safe.
namespace striate::cpu {

/// The address of `symbol` in `source`, as compiled earlier for the `-march` value `march`. It
/// keeps its library loaded. Null if the disk cache has none. Starts no process.
///
/// Machines may share a cache, so `march` must name an instruction set, never "native".
std::shared_ptr<void> load_cached(const std::string& source, const std::string& symbol,
                                  const std::string& march);

/// As `load_cached`, but compiles on a miss. Throws DeviceError if the compiler is missing, fails
/// or takes too long.
std::shared_ptr<void> compile_and_load(const std::string& source, const std::string& symbol,
                                       const std::string& march);

/// Queues a task for the one background thread. Exit does not wait for it, so it must use nothing
/// with a static destructor. A task that throws is dropped, as are all queued ones in a forked
/// child.
void run_in_background(std::function<void()> task);

}  // namespace striate::cpu
