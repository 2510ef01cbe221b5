#include <cstring>

#include "ops/recording/record.h"
#include "ops/transfer/copier.h"
#include "runtime/small_steps/element_reads.h"

namespace striate {

void Array::copy_to_host(void* destination, const QueueOptions& options) const {
  if (storage_->holds_value && size() == 1 && !options.queue && options.depends.empty()) {
    std::memcpy(destination, storage_->value.data() + offset_, itemsize(dtype_));
    return runtime::after_wait();
  }
  const CallScope call(options.queue, options.depends);
  bool waited = true;
  if (size() == 1 && !storage_->host_reaches() && options.depends.empty()) {
    waited = read_element(current_queue_state(*storage_->device), *this, destination);
  } else {
    ops::download(destination, *this);
  }
  if (waited) runtime::after_wait();
  runtime::resolve_checks(*storage_);
}

void Array::read_as(DType dtype, void* destination) const {
  // A copy of booleans makes every true byte 1, as C++ needs.
  const bool as_is = dtype == dtype_ && dtype != DType::Bool;
  (as_is ? *this : astype(*this, dtype, Order::C)).copy_to_host(destination);
}

Array Array::to_device(Device device, const QueueOptions& options) const {
  return ordered(options, [&] {
    if (device == this->device()) return *this;
    Array result = make_array(device.state(), ops::layout_like(*this, Order::K), dtype_);
    ops::copy_items(calling_queue_state(device.state()), ops::endpoint(result),
                    ops::endpoint(*this), false);
    return result;
  });
}

}  // namespace striate
