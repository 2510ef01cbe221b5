#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bindings/signature.h"
#include "striate/launch.h"
#include "striate/sharing.h"

// The conversion of a kernel's arguments from Python.
namespace striate::python {

/// Collects the Python arguments of one launch as the library's `Argument`s, with the `Signature`
/// that selects the trace. No array or buffer is copied.
class KernelArguments {
 public:
  /// Host buffers adopt the device of the arrays among `objects`, or else that of the queue. The
  /// name is for errors. All three arguments must outlive this object.
  KernelArguments(const std::string& name, std::span<PyObject* const> objects,
                  const std::optional<Queue>& queue);

  /// Adds anything that a traced kernel takes. A `constant` is compiled in, whatever it is.
  void add(nb::handle object, bool constant = false);
  /// Adds a number or an array. Records are passed as their bytes.
  void add_raw(nb::handle object);

  std::span<const Argument> values() const { return values_; }
  const Signature& signature() const { return signature_; }

 private:
  void add_plain(Argument value);
  void add_tuple(nb::handle tuple);
  void add_leaves(nb::handle form_and_leaves);
  void add_bytes(Array bytes, nb::handle dtype);
  void add_foreign(nb::handle object);

  ForeignMemory memory_of(nb::handle object) const;
  Array adopt(ForeignMemory memory);
  Array record_bytes(nb::handle records);
  Array host_bytes(HostBuffer buffer);
  Device host_device();

  const std::string& name_;
  std::span<PyObject* const> objects_;
  const std::optional<Queue>& queue_;
  std::optional<Device> host_device_;
  std::vector<Argument> values_;
  Signature signature_;
};

}  // namespace striate::python
