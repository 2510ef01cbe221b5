#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace striate::cpu {

/// The tightest CPU quota of this process's control groups, version 1 or 2, rounded up to whole
/// processors. `root` holds `proc` and `sys`.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");
/// Likewise the bytes of memory that they allow, and how many of those are still free.
std::optional<std::int64_t> memory_quota(const std::filesystem::path& root = "/");
std::optional<std::int64_t> memory_quota_left(const std::filesystem::path& root = "/");

}  // namespace striate::cpu
