#pragma once

#include "runtime/devices/device_state.h"

/// Caches what the host has learnt of a storage's contents, until the next write. A loop would
/// otherwise wait for the device to learn it again and again. These need the device's lock.
namespace striate::runtime {

struct ReadCache {
  virtual ~ReadCache() = default;

  /// The storage's version before its contents were read.
  std::uint32_t version = 0;
};

/// Whether the storage's version counts every write, which it cannot if other code has the address.
inline bool can_cache_reads(const Storage& storage) {
  return !storage.exposed && !storage.shared();
}

/// The storage's cache, or null if that is of another type or out of date.
template <class T>
const T* cached_read(const Storage& storage) {
  const ReadCache* read_cache = storage.read_cache.get();
  const bool holds =
      read_cache != nullptr && read_cache->version == storage.version && can_cache_reads(storage);
  return holds ? dynamic_cast<const T*>(read_cache) : nullptr;
}

}  // namespace striate::runtime
