#pragma once

#include "runtime/devices/device_state.h"

/// What a loop would otherwise learn of the same contents again and again, each time by waiting for
/// the device. These need the engine's lock.
namespace striate::runtime {

struct Memo {
  virtual ~Memo() = default;

  /// That of the storage before its contents were read.
  std::uint32_t version = 0;
};

/// Whether every write to it is counted.
inline bool keeps_memos(const Storage& storage) { return !storage.exposed && !storage.shared(); }

/// Null unless the storage's last memo is of this type, and still holds.
template <class T>
const T* recall(const Storage& storage) {
  const Memo* memo = storage.memo.get();
  const bool holds = memo != nullptr && memo->version == storage.version && keeps_memos(storage);
  return holds ? dynamic_cast<const T*>(memo) : nullptr;
}

}  // namespace striate::runtime
