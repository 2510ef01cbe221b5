#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

/// What compiled loops and their run time agree on.
namespace striate::loops {

/// The functions that compiled code calls. Each takes its frame and two integers.
enum class Service : std::uint8_t {
  Poll,      // gives the fuel until the next poll, or 0 to stop
  Grow,      // (block, bytes): gives 0 if there is no memory
  Call,      // (function)
  Launch,    // (function)
  Product,   // multiplies the matrices that the frame's words describe
  Touch,     // notes an access of a `prange`, for the race check
  Offload,   // its words are a kernel, its groups, work and depth, and its anchors and arguments
  Fetch,     // its word is one of the report's. Its result is what a kernel has left there.
  Object,    // works on one of the caller's objects. Its results replace its words.
  Compress,  // its words are a dtype, a count, and the offsets of values, a mask and their result
};
inline constexpr int kServiceCount = 10;

/// A dtype, and then the offset, two extents and two strides of each operand and of the result.
inline constexpr int kProductWords = 16;
/// What `Service::Touch` is told. Its words are this, the loop, the turn and the byte's offset.
enum class Touch : std::uint8_t { Begin, Read, Write };

/// The functions of the C library that Python's `math` calls, and so compiled loops do.
// clang-format off
#define STRIATE_LIBM(UNARY, BINARY)                                                       \
  UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)    \
  UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)                    \
  UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)              \
  UNARY(erf) UNARY(erfc) UNARY(cbrt) BINARY(pow) BINARY(atan2) BINARY(hypot) BINARY(fmod)
// clang-format on

/// The number of the function with this name and arity.
std::optional<int> find_libm(std::string_view name, std::size_t arity);
std::string_view libm_name(std::int64_t number);

/// A device's memory has made-up addresses, so that the host can reckon with them as with its own.
/// Each piece starts a slot, and the slots lie beyond the host's memory.
constexpr std::int64_t slot_address(std::int64_t slot) { return (1024 + slot) << 40; }

/// The Int64s on a device in which kernels leave numbers, for each other and for the host.
namespace report {
inline constexpr std::int64_t kAddress = slot_address(0);
inline constexpr int kRoot = (1 << 30) - 1;
inline constexpr int kWords = 8192;
/// The first word has two Int32 flags. A kernel that fails sets one. The next kernel then only
/// sets the other, so no launch reads a flag that it writes.
inline constexpr int kFirstResult = 1;
/// A kernel's first arguments: its own flag, and whether to look at the other.
inline constexpr int kFlagArguments = 2;
}  // namespace report

/// Each running thread has a frame: an array of Int64s with these parts.
namespace frame {
/// Temporary arrays lie in blocks, so this many can be in use at once.
inline constexpr int kBlocks = 62;
inline constexpr int kMostWords = 1024;

inline constexpr int kStatus = 0;
/// The frame's own address.
inline constexpr int kSelf = 1;
inline constexpr int kCapacities = 2;
/// Each block's distance from the origin, in bytes. The word after the last block stays 0, so that
/// one block too many fails to grow.
inline constexpr int kAddresses = kCapacities + kBlocks + 1;
/// The arguments of a call, or the values of a return.
inline constexpr int kWords = kAddresses + kBlocks + 1;
inline constexpr int kSize = kWords + kMostWords;
}  // namespace frame

/// Threads gain nothing on fewer cycles than this.
inline constexpr double kLeastSharedWork = 30'000;

/// The fuel that a function starts with.
inline constexpr std::int64_t kFirstFuel = 1024;

}  // namespace striate::loops
