#include "ops/transfer/copier.h"

#include "ops/recording/record.h"
#include "runtime/memory/exposure.h"

namespace striate::ops {
namespace {

using runtime::DeviceState;
using runtime::Place;
using runtime::QueueState;

/// Narrower rows are moved faster by a kernel than by a driver's pitched copy.
constexpr std::int64_t kWideRow = 512;
/// A longer read from a device gains by moving its pieces side by side, and a wait adds little to
/// it.
constexpr std::int64_t kShortRead = 1 << 20;

/// The first byte that a place touches and the one after its last, counted as its offset is.
std::pair<std::int64_t, std::int64_t> bounds(const Place& place) {
  std::pair range(place.offset, place.offset + place.itemsize);
  for (int axis = 0; axis < place.shape.size(); ++axis) {
    (place.strides[axis] < 0 ? range.first : range.second) +=
        place.strides[axis] * (place.shape[axis] - 1);
  }
  return range;
}

/// Different storages can share addresses only if both are exposed to other code.
bool may_overlap(const Place& a, const Place& b) {
  const auto known = [](const Place& place) {
    return place.storage == nullptr || place.storage->exposed;
  };
  if (a.storage != b.storage && !(known(a) && known(b))) return false;
  const auto base = [&](const Place& place) {
    return place.storage == nullptr || a.storage == b.storage
               ? 0
               : reinterpret_cast<std::int64_t>(place.storage->memory);
  };
  const std::int64_t shift = base(b) - base(a);
  return bounds(a).first < bounds(b).second + shift && bounds(b).first + shift < bounds(a).second;
}

bool driver_pinned(const Place& place, const DeviceState& device) {
  const auto [begin, end] = bounds(place);
  return place.storage == nullptr &&
         device.backend().is_pinned(reinterpret_cast<void*>(begin), end - begin);
}

/// Whether foreign host memory is pinned, so that a copy may go on using it after the call.
bool is_pinned(const Place& place, const DeviceState& device) {
  const auto [begin, end] = bounds(place);
  return runtime::is_noted_pinned(reinterpret_cast<void*>(begin), end - begin) ||
         driver_pinned(place, device);
}

/// Nests the axes of both places as `guide` lies in memory.
void reorder(Place& to, Place& from, const Place& guide) {
  Dims order = iota(guide.shape.size());
  std::stable_sort(order.begin(), order.end(), [&](std::int64_t a, std::int64_t b) {
    return std::abs(guide.strides[a]) > std::abs(guide.strides[b]);
  });
  for (Place* place : {&to, &from}) {
    place->shape = take(place->shape, order);
    place->strides = take(place->strides, order);
  }
}

/// A packed place with the same shape and item size, which has no memory yet.
Place packed_like(const Place& like) {
  Place place{nullptr, 0, like.itemsize, like.shape, like.strides};
  std::int64_t stride = like.itemsize;
  for (int axis = like.shape.size() - 1; axis >= 0; stride *= like.shape[axis--])
    place.strides[axis] = stride;
  return place;
}

Place temporary(DeviceState& device, const Place& like) {
  Place place = packed_like(like);
  place.storage = std::make_shared<runtime::Storage>(device, like.bytes());
  return place;
}

/// The device that copies between foreign places for a queue.
DeviceState& host_device_state(const QueueState& home) {
  return home.device().backend().is_host() ? home.device() : runtime::cpu_device_state();
}

/// The steps of one copy. Each goes to a queue of the device that does it, and the marks on the
/// storages order them.
class Route {
 public:
  Route(QueueState& home, DType dtype) : home_(home), dtype_(dtype) {}

  void copy(const Place& to, const Place& from) {
    if (to.on_host() && from.on_host()) return within_host(to, from);
    if (to.on_host() || from.on_host()) return host_and_device(to, from);
    to.storage->device == from.storage->device ? within_device(to, from)
                                               : between_devices(to, from);
  }

  /// The event of the last step, or if there were several one that times them all.
  Event finish(bool wait) {
    for (QueueState* queue : others_) queue->channel().start();
    home_.add_waits(std::span(&last_, 1));
    if (wait) last_.wait();
    home_.channel().start();
    const auto& start = first_.state()->start;
    const auto& end = last_.state()->end;
    if (first_.state() == last_.state()) return last_;
    const bool one_clock =
        start != nullptr && &start->channel()->backend() == &end->channel()->backend();
    auto whole = std::make_shared<runtime::EventState>(*last_.state());
    whole->start = one_clock ? start : nullptr;
    return Event(std::move(whole));
  }

  /// Returns when the steps so far no longer need the caller's host memory.
  void release_host() {
    if (host_step_.state() == nullptr) return;
    const device::Fence& end = *host_step_.state()->end;
    for (QueueState* queue : others_) {
      if (&queue->channel() != end.channel()) queue->channel().start();
    }
    end.channel()->finish(end.tick());
    if (const std::exception_ptr failure = end.failure()) std::rethrow_exception(failure);
  }

  /// Returns when the driver has all the steps, as other users of its default stream expect.
  void issue() { last_.state()->end->channel()->finish(last_.state()->end->tick()); }

  /// Call this if adding a step throws: the earlier steps must not outlive the caller's memory.
  void abandon() {
    for (QueueState* queue : others_) queue->channel().start();
    home_.channel().start();
    if (host_step_.state() != nullptr) runtime::uses_until(host_step_).wait();
  }

 private:
  /// A queue of the device, ordered after the work that `home` had before the copy.
  QueueState& queue_on(DeviceState& device_state) {
    if (&device_state == &home_.device()) return home_;
    QueueState& other = device_state.default_queue();
    if (std::find(others_.begin(), others_.end(), &other) == others_.end()) {
      other.channel().add_wait(home_.channel().add_fence());
      home_.channel().start();
      others_.push_back(&other);
    }
    return other;
  }

  void note(const Event& event, const Place& to, const Place& from) {
    if (first_.state() == nullptr) first_ = event;
    last_ = event;
    if (to.storage == nullptr || from.storage == nullptr) host_step_ = event;
  }

  void within_host(const Place& to, const Place& from) {
    DeviceState& device_state = to.storage     ? *to.storage->device
                                : from.storage ? *from.storage->device
                                               : host_device_state(home_);
    if (!may_overlap(to, from))
      return note(copy_on_host(queue_on(device_state), to, from), to, from);
    const Place between = temporary(device_state, from);
    within_host(between, from);
    within_host(to, between);
  }

  void within_device(const Place& to, const Place& from) {
    QueueState& on = queue_on(*to.storage->device);
    const std::optional<device::Rows> rows = as_rows(to, from);
    if (rows && (rows->height == 1 || rows->width >= kWideRow) && !may_overlap(to, from)) {
      return note(copy_rows(on, to, from, *rows), to, from);
    }
    // A copy onto itself would record nothing, and an earlier write's event does not stand for it.
    if (to.storage == from.storage && to.offset == from.offset && to.strides == from.strides) {
      return note(runtime::unowned_queue(on).barrier(), to, from);
    }
    const runtime::QueueStateScope scope(on);
    record_copy(as_array(from), as_array(to));
    const Event event = to.storage->device->event_of(*to.storage);
    if (event.status() == Event::Status::Failed) event.wait();
    note(event.state() != nullptr && event.state()->end ? event
                                                        : runtime::unowned_queue(on).barrier(),
         to, from);
  }

  void host_and_device(const Place& to, const Place& from) {
    const Place& host = from.on_host() ? from : to;
    const Place& device = from.on_host() ? to : from;
    DeviceState& device_state = *device.storage->device;
    const std::optional<device::Rows> rows = as_rows(to, from);
    const bool pinned = driver_pinned(host, device_state);
    const bool overlaps = may_overlap(to, from);
    if (rows && !overlaps && (rows->height == 1 || rows->width >= kWideRow) && pinned) {
      return note(copy_rows(queue_on(device_state), to, from, *rows), to, from);
    }
    // The driver may still be writing memory that it has pinned, even under one of our arrays.
    const bool in_order = pinned || (host.storage != nullptr && host.storage->exposed);
    if (device.packed() && !overlaps)
      return note(copy_staged(queue_on(device_state), to, from, in_order), to, from);
    through(temporary(device_state, from), to, from);
  }

  void between_devices(const Place& to, const Place& from) {
    DeviceState& target = *to.storage->device;
    DeviceState& source = *from.storage->device;
    if (!target.backend().copies_from(source.backend()))
      return through(temporary(runtime::cpu_device_state(), from), to, from);
    if (!from.packed()) return through(temporary(source, from), to, from);
    if (!to.packed()) return through(temporary(target, from), to, from);
    note(copy_rows(queue_on(target), to, from, {to.bytes()}), to, from);
  }

  void through(const Place& between, const Place& to, const Place& from) {
    copy(between, from);
    copy(to, between);
  }

  Array as_array(const Place& place) const {
    Dims strides = place.strides;
    for (std::int64_t& stride : strides) stride /= place.itemsize;
    // Kernels would turn every true byte into 1, and quieten a float16's signalling NaN.
    const bool as_bits = dtype_ == DType::Bool || dtype_ == DType::Float16;
    return {place.storage, Layout::make(place.shape, strides),
            as_bits ? unsigned_type(itemsize(dtype_)) : dtype_, place.offset};
  }

  QueueState& home_;
  DType dtype_;
  std::vector<QueueState*> others_;
  Event first_;
  Event last_;
  Event host_step_;
};

/// Whether this side is pinned memory that belongs to the copy until the copy ends.
bool is_lent(const Endpoint& side, const DeviceState& device) {
  const Place& place = side.place;
  return side.lent && (place.storage != nullptr ? place.storage->kind == MemoryKind::Host
                                                : is_pinned(place, device));
}

/// Whether other code can touch the place's memory without waiting for the copy.
bool has_unordered_use(const Place& place) {
  return place.storage == nullptr || runtime::has_unordered_use(*place.storage);
}

bool would_hold_back(QueueState& home, const Place& to) {
  if (home.channel().backlog() > 0) return true;
  DeviceState& device = to.storage != nullptr ? *to.storage->device : host_device_state(home);
  QueueState& queue = &device == &home.device() ? home : device.default_queue();
  return to.storage != nullptr ? queue.would_hold_back(*to.storage) : queue.channel().backlog() > 0;
}

/// A copy of foreign memory as it is now.
Place snapshot(const Place& place) {
  Place copy = temporary(runtime::cpu_device_state(), place);
  copy.storage->adopt(runtime::cpu_device_state().pool().allocate(copy.bytes()));
  copy_now(copy, place);
  return copy;
}

/// Reads from a device into foreign memory, by way of a staging block. The task never touches the
/// caller's memory, so the wait for it may be interrupted.
Event read_briefly(QueueState& home, const Place& to, const Endpoint& source) {
  const Place& from = source.place;
  device::Block staging = allocate_staging(home, from.bytes());
  Place staged = packed_like(to);
  staged.offset = reinterpret_cast<std::int64_t>(staging.get());
  Place packed = from;
  if (!from.packed()) {
    packed = temporary(home.device(), from);
    Route(home, source.dtype).copy(packed, from);
  }
  Event event = copy_rows(home, staged, packed, {from.bytes()});
  staging.set_uses(runtime::uses_until(event));
  const device::Mark end = runtime::mark_of(event);
  end.wait();
  if (!end.failure()) copy_now(to, staged);
  event.wait();
  return event;
}

/// Waits for what a copy would wait for, while the wait can still be interrupted.
void catch_up(QueueState& home, const Place& from) {
  if (from.storage != nullptr) from.storage->device->wait_for(*from.storage);
  home.channel().wait(home.channel().last_tick());
}

}  // namespace

Endpoint endpoint(const Array& array) {
  return {
      {array.storage(), array.offset(), itemsize(array.dtype()), array.shape(), array.strides()},
      array.dtype()};
}

Endpoint endpoint(const HostBuffer& buffer) {
  return {{nullptr, reinterpret_cast<std::int64_t>(buffer.data), buffer.itemsize, buffer.shape,
           buffer.strides},
          DType::UInt8,
          buffer.owner};
}

Event copy_items(QueueState& home, Endpoint target, Endpoint source, bool held) {
  Place& to = target.place;
  Place& from = source.place;
  if (to.bytes() == 0) return runtime::unowned_queue(home).barrier();
  const BlockingRegion blocking;
  // A device transposes faster than the host, so the host's side sets the order.
  reorder(to, from, Place(from.on_host() && !to.on_host() ? from : to));

  const DeviceState& device = !to.on_host()     ? *to.storage->device
                              : !from.on_host() ? *from.storage->device
                                                : home.device();
  const bool target_lent = is_lent(target, device);
  const bool source_lent = is_lent(source, device);
  // A task has read unpinned memory by the time that it is issued. Pinned memory cannot be read
  // early, since an earlier copy may still be filling it.
  const auto ordinary_source = [&] { return from.storage == nullptr && !is_pinned(from, device); };
  bool waits = has_unordered_use(to) && !target_lent;
  if (!waits && ordinary_source() && (held || would_hold_back(home, to))) source = {snapshot(from)};
  const bool reads_ordinary = ordinary_source();
  waits |= has_unordered_use(from) && !source_lent && !reads_ordinary;

  if (waits && to.storage == nullptr && !from.on_host() && &device == &home.device() &&
      to.bytes() <= kShortRead)
    return read_briefly(home, to, source);

  // A task must not outlive foreign memory.
  const bool foreign = to.storage == nullptr || from.storage == nullptr;
  if (foreign && waits && interruptible()) catch_up(home, from);
  std::optional<Uninterruptible> uninterruptible;
  if (foreign) uninterruptible.emplace();

  Route route(home, to.storage != nullptr ? target.dtype : source.dtype);
  try {
    route.copy(to, from);
  } catch (const std::exception&) {
    route.abandon();
    throw;
  }
  if (reads_ordinary) route.release_host();
  Event event = route.finish(waits);
  for (const Place* place : {&to, &from}) {
    if (place->storage != nullptr && place->storage->foreign_work) route.issue();
  }
  if (target_lent && target.owner)
    runtime::retire(std::move(target.owner), runtime::uses_until(event));
  if (source_lent && source.owner)
    runtime::retire(std::move(source.owner), runtime::uses_until(event));
  return event;
}

void download(void* destination, const Array& array) {
  QueueState& queue = current_queue_state(device_state_of(array));
  if (array.size() == 0) return;
  if (array.size() > 1) queue.start_afresh();
  Endpoint from = endpoint(array);
  Place to = packed_like(from.place);
  to.offset = reinterpret_cast<std::int64_t>(destination);
  if (!try_copy_directly(queue, to, from.place))
    copy_items(queue, {std::move(to)}, std::move(from), false);
}

void upload(const Array& array, const HostBuffer& source) {
  QueueState& queue = current_queue_state(device_state_of(array));
  if (array.size() == 0) return;
  runtime::LibraryCall::note_upload();
  Endpoint to = endpoint(array);
  Endpoint from = endpoint(source);
  if (!try_copy_directly(queue, to.place, from.place))
    copy_items(queue, std::move(to), std::move(from), runtime::call_is_held());
}

}  // namespace striate::ops
