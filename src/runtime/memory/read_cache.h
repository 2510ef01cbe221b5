#pragma once

#include "runtime/devices/device_state.h"

/// What a loop would otherwise learn of the same contents again and again, each time by waiting for
/// the device. These need the device's lock.
namespace striate::runtime {

struct ReadCache {
  virtual ~ReadCache() = default;

  /// That of the storage before its contents were read.
  std::uint32_t version = 0;
};

/// Whether every write to it is counted.
inline bool can_cache_reads(const Storage& storage) {
  return !storage.exposed && !storage.shared();
}

/// Null unless the storage's last memo is of this type, and still holds.
template <class T>
const T* cached_read(const Storage& storage) {
  const ReadCache* read_cache = storage.read_cache.get();
  const bool holds =
      read_cache != nullptr && read_cache->version == storage.version && can_cache_reads(storage);
  return holds ? dynamic_cast<const T*>(read_cache) : nullptr;
}

}  // namespace striate::runtime
