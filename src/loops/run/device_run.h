#pragma once

#include <bitset>

#include "core/layout.h"
#include "loops/ir/services.h"
#include "loops/run/region.h"
#include "striate/array.h"

namespace striate::loops {

/// What a function that offloads needs while it runs: the memory behind its made-up addresses, and
/// the services that use the device. All its work goes to this thread's queue.
class DeviceRun {
 public:
  /// `save` is called before the first launch whose stores may have to be undone.
  DeviceRun(Region& region, Frame& frame, std::function<void()> save);
  ~DeviceRun();
  DeviceRun(const DeviceRun&) = delete;
  DeviceRun& operator=(const DeviceRun&) = delete;

  /// Lets kernels reach a vector of bytes at this address.
  void map(std::int64_t address, Array bytes);
  /// The array at an address that is mapped. The strides count bytes.
  Array view(std::int64_t address, DType dtype, const Shape& shape, Dims strides) const;

  // The services. Those with a result say whether the run can go on.
  void grow(int block, std::int64_t bytes);
  bool launch(const std::int64_t* words);
  bool fetch(std::int64_t& word);
  /// Whether no kernel has failed. It waits only if one may have.
  bool settle();

 private:
  /// Null if the address is not mapped, as that of an empty array may not be.
  std::optional<Array> byte_at(std::int64_t address) const;
  void read_report();

  Region& region_;
  Frame& frame_;
  std::function<void()> save_;
  std::map<std::int64_t, Array> mapped_;

  const LayoutRef scalar_ = Layout::c_order({});
  Array report_;
  /// The host's copy of the words that are in use, and those that kernels have written since.
  std::vector<std::int64_t> words_ = {0};
  std::bitset<report::kWords> stale_;
  /// Whether the flags have been cleared, whether one may be set, and which was last a kernel's
  /// own.
  bool has_flags_ = false;
  bool is_unsettled_ = false;
  int flag_ = 0;
  std::int64_t launches_ = 0;
};

/// The bytes of a storage from `offset` on, as a vector.
Array bytes_of(const std::shared_ptr<runtime::Storage>& storage, std::int64_t offset,
               std::int64_t count);

}  // namespace striate::loops
