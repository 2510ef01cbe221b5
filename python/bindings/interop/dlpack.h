#pragma once

#include <optional>

#include "bindings/module.h"
#include "striate/sharing.h"

// DLPack, as the Array API standard specifies it for Python.
namespace striate::python {

/// The keywords of `__dlpack__`.
struct DLPackRequest {
  nb::handle stream;
  nb::handle max_version;
  nb::handle dl_device;
  std::optional<bool> copy;
};

/// The capsule for the object `self`, which holds `array`.
nb::object export_dlpack(nb::handle self, const Array& array, const DLPackRequest& request);

/// The result of `__dlpack_device__`.
nb::tuple export_dlpack_device(const Array& array);

inline bool offers_dlpack(nb::handle object) { return nb::hasattr(object, "__dlpack__"); }

/// The producer's own memory, which is ready on its device's default queue.
ForeignMemory import_dlpack(nb::handle producer);

/// A copy that the producer makes, for memory that cannot be shared. If we cannot use the
/// producer's device, the copy is on the host, provided that `may_move` is true.
ForeignMemory import_dlpack_copy(nb::handle producer, bool may_move);

/// The device that `import_dlpack` would give.
Device dlpack_device(nb::handle producer);

}  // namespace striate::python
