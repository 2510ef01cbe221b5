#include "runtime/memory/storage.h"

#include "runtime/devices/device_state.h"
#include "runtime/memory/exposure.h"

namespace striate::runtime {

Storage::~Storage() {
  if (exposed) forget_exposure(*this);
  if (foreign_work) {
    device::Channel& channel = device->default_queue().channel();
    uses.read({&channel, channel.add_tick()});
    channel.start();
  }
  if (block) block.set_uses(std::move(uses));
  if (owner) retire(std::move(owner), std::move(uses));
}

bool Storage::host_reaches() const {
  return kind != MemoryKind::Device || device->backend().is_host();
}

}  // namespace striate::runtime
