#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

/// The limits that Linux's control groups, version 1 or 2, put on this process. Each function reads
/// the files under `root`, which holds `proc` and `sys`, and returns null if it finds no limit.
namespace striate::cpu {

/// The tightest CPU quota, rounded up to whole processors.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");
/// The tightest limit on memory, in bytes.
std::optional<std::int64_t> memory_quota(const std::filesystem::path& root = "/");
/// The bytes that the process can still take before it reaches a limit on memory.
std::optional<std::int64_t> memory_quota_left(const std::filesystem::path& root = "/");

}  // namespace striate::cpu
