#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "device/process/file.h"

namespace striate::cpu {

/// A file with no name, which vanishes with its last descriptor or mapping. Throws DeviceError.
device::File memory_file(std::string_view contents);

/// The path at which a program started by `run_program` writes its result.
inline constexpr const char* kResultPath = "/proc/self/fd/3";

/// Runs a command, with no shell, on `input`, and returns what it wrote to `kResultPath`. Throws
/// DeviceError, with what it printed, if it cannot start, fails or outlasts the limit.
///
/// It and its children are terminated when the call ends, or when this process does, by any means.
std::string run_program(std::vector<std::string> command, std::string_view input,
                        std::chrono::milliseconds time_limit);

}  // namespace striate::cpu
