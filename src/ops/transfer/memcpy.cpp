// The members of `Queue` that take buffers: their rules, checked before a byte moves.

#include "core/error.h"
#include "ops/recording/record.h"
#include "ops/transfer/copier.h"

namespace striate {
namespace {

using runtime::Place;

struct Side {
  ops::Endpoint endpoint;
  /// The name of the element type. Empty unless the buffer is an array.
  std::string type;
  bool writeable;

  const Place& place() const { return endpoint.place; }
  bool c_contiguous() const { return place().bytes() == 0 || place().packed(); }
  bool f_contiguous() const {
    Place turned = place();
    std::reverse(turned.shape.begin(), turned.shape.end());
    std::reverse(turned.strides.begin(), turned.strides.end());
    return turned.bytes() == 0 || turned.packed();
  }
};

Side side_of(const Buffer& buffer) {
  if (const auto* array = std::get_if<Array>(&buffer.value())) {
    return {ops::endpoint(*array), std::string(name(array->dtype())), array->writeable()};
  }
  if (const auto* memory = std::get_if<Memory>(&buffer.value())) {
    return {ops::endpoint(memory->elements()), {}, memory->elements().writeable()};
  }
  const auto& host = std::get<HostBuffer>(buffer.value());
  if (host.shape.size() != host.strides.size() || host.itemsize < 0) {
    fail<ValueError>("a host buffer of shape {} cannot have strides {} and items of {} bytes",
                     to_string(host.shape), to_string(host.strides), host.itemsize);
  }
  return {ops::endpoint(host), host.type, host.writeable};
}

Side describe(const Buffer& buffer) {
  Side side = side_of(buffer);
  side.endpoint.lent = true;
  return side;
}

/// The first `nbytes` of a contiguous side, or all of it, as a run of bytes.
ops::Endpoint as_bytes(std::string_view operation, std::string_view role, const Side& side,
                       std::optional<std::int64_t> nbytes) {
  const Place& place = side.place();
  if (!side.c_contiguous() && !side.f_contiguous()) {
    fail<ValueError>(
        "{}: the {} must be contiguous to be taken as bytes, but has shape {} and strides {}",
        operation, role, to_string(place.shape), to_string(place.strides));
  }
  const std::int64_t count = nbytes.value_or(place.bytes());
  if (count < 0 || count > place.bytes()) {
    fail<ValueError>("{}: nbytes is {}, but the {} has {} bytes", operation, count, role,
                     place.bytes());
  }
  return {{place.storage, place.offset, 1, {count}, {1}},
          DType::UInt8,
          side.endpoint.owner,
          side.endpoint.lent};
}

void require_writeable(std::string_view operation, const Side& side) {
  if (!side.writeable) fail<ValueError>("{}: the destination is read-only", operation);
}

/// Puts the queue's recorded work, and the waits, before what follows. Returns whether the queue
/// may now be held up.
bool begin(runtime::QueueState& queue, const std::vector<Event>& depends) {
  queue.flush();
  queue.channel().start();
  queue.add_waits(depends);
  return runtime::any_pending(depends);
}

/// A user's copy, which passes on the source's errors. A destination that is a storage inherits
/// them. Otherwise the call raises them, or the copy's event does if the copy outlasts the call.
Event copy(runtime::QueueState& queue, ops::Endpoint to, ops::Endpoint from,
           const std::vector<Event>& depends) {
  // The copy's temporaries are results, so the source's checks become their pending checks.
  const runtime::LibraryCall call;
  const std::shared_ptr<runtime::Storage> source = from.place.storage;
  const bool leaves = source != nullptr && to.place.storage == nullptr;
  // No guard can skip a store to foreign memory, so the source's checks are resolved first.
  if (leaves && !runtime::unsettled_checks(*source).empty()) runtime::resolve_checks(*source);
  Event event = ops::copy_items(queue, std::move(to), std::move(from), begin(queue, depends));
  if (!leaves || !source->has_checks) return event;
  {
    const runtime::DeviceLock lock(*source->device);
    event = with_checks_of(event, *source);
  }
  if (event.status() != Event::Status::Pending) event.wait();
  return event;
}

/// Whether hints about this memory mean anything to the queue's device.
bool takes_hints(const Place& place, const runtime::QueueState& queue) {
  return place.storage != nullptr && place.storage->kind == MemoryKind::Shared &&
         place.bytes() > 0 &&
         queue.device().backend().copies_from(place.storage->device->backend());
}

}  // namespace

Event Queue::memcpy(const Buffer& destination, const Buffer& source,
                    const CopyOptions& options) const {
  const Side to = describe(destination);
  const Side from = describe(source);
  require_writeable("memcpy", to);
  const bool alike =
      !to.type.empty() && !from.type.empty() && to.place().shape == from.place().shape;
  if (alike && (to.type != from.type || to.place().itemsize != from.place().itemsize)) {
    fail<ValueError>(
        "memcpy: both have shape {}, but the destination is {} and the source is {}; convert with "
        "astype",
        to_string(to.place().shape), to.type, from.type);
  }
  if (alike && !options.nbytes) return copy(*state_, to.endpoint, from.endpoint, options.depends);

  ops::Endpoint target = as_bytes("memcpy", "destination", to, options.nbytes);
  ops::Endpoint origin = as_bytes("memcpy", "source", from, options.nbytes);
  if (target.place.bytes() != origin.place.bytes()) {
    fail<ValueError>("memcpy: the destination has {} bytes and the source has {}; give nbytes",
                     target.place.bytes(), origin.place.bytes());
  }
  if (options.nbytes && to.c_contiguous() != from.c_contiguous() &&
      to.f_contiguous() != from.f_contiguous()) {
    fail<ValueError>(
        "memcpy: with nbytes the layouts must agree, but the destination is in {} order and the "
        "source in {}",
        to.c_contiguous() ? "C" : "F", from.c_contiguous() ? "C" : "F");
  }
  return copy(*state_, std::move(target), std::move(origin), options.depends);
}

Event Queue::memset(const Buffer& destination, std::uint8_t value,
                    const CopyOptions& options) const {
  const Side to = describe(destination);
  require_writeable("memset", to);
  ops::Endpoint target = as_bytes("memset", "destination", to, options.nbytes);
  const bool held = begin(*state_, options.depends);
  // One byte on the destination's device, broadcast to all of the destination.
  const Place& place = target.place;
  const Array byte =
      make_array(place.storage ? *place.storage->device : runtime::cpu_device_state(),
                 Layout::c_order({}), DType::UInt8);
  {
    runtime::DeviceState& device = ops::device_state_of(byte);
    const runtime::QueueStateScope scope(&device == &state_->device() ? *state_
                                                                      : device.default_queue());
    ops::record_copy(value, byte);
  }
  ops::Endpoint spread = ops::endpoint(ops::view(byte, place.shape, {0}));
  return ops::copy_items(*state_, std::move(target), std::move(spread), held);
}

Event Queue::prefetch(const Buffer& buffer, bool to_host, const CopyOptions& options) const {
  const Place place = as_bytes("prefetch", "buffer", describe(buffer), options.nbytes).place;
  if (!takes_hints(place, *state_)) return barrier(options.depends);
  begin(*state_, options.depends);
  const runtime::Touch touch{place.storage.get(), false};
  Event event = state_->submit(
      std::span(&touch, 1), device::Channel::Pace::Quick, [&]() -> device::Channel::Work {
        return [start = device::Pointer{place.storage->memory, place.offset}, bytes = place.bytes(),
                to_host](device::Stream& stream) { stream.prefetch(start, bytes, to_host); };
      });
  state_->channel().start();
  return event;
}

void Queue::mem_advise(const Buffer& buffer, Advice advice) const {
  const Place place = as_bytes("mem_advise", "buffer", describe(buffer), {}).place;
  if (!takes_hints(place, *state_)) return;
  state_->device().backend().advise({place.storage->memory, place.offset}, place.bytes(), advice);
}

}  // namespace striate
