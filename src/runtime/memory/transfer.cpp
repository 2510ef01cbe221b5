#include "runtime/memory/transfer.h"

#include <array>
#include <cstring>

#include "backends/cpu/threads/thread_pool.h"

namespace striate::runtime {
namespace {

using Pace = device::Channel::Pace;

/// A thread copies a piece at a time, and the driver a chunk.
constexpr std::int64_t kPiece = 256 << 10;
constexpr std::int64_t kChunk = 16 << 20;
constexpr int kChunksInFlight = 3;
/// The most that is copied under a device's lock.
constexpr std::int64_t kFewBytes = 64 << 10;

/// Tasks take this instead of a `Place`: they must not keep a storage, or its foreign owner, alive.
/// The marks on the storage keep its memory.
class Side {
 public:
  explicit Side(const Place& place)
      : view_{nullptr, place.itemsize, place.shape, place.strides}, packed_(place.packed()) {
    pointer_ = place.storage != nullptr
                   ? device::Pointer{place.storage->memory, place.offset, place.on_host()}
                   : device::Pointer{reinterpret_cast<void*>(place.offset), 0, true};
    view_.data = pointer_.address();
  }

  device::Pointer pointer(std::int64_t further = 0) const {
    return {pointer_.block, pointer_.offset + further, pointer_.foreign};
  }
  const HostView& view() const { return view_; }
  bool packed() const { return packed_; }

 private:
  device::Pointer pointer_;
  HostView view_;
  bool packed_;
};

/// Calls `body(begin, end)` on pieces of a range of bytes, from all threads.
template <class Body>
void in_pieces(std::int64_t begin, std::int64_t end, const Body& body) {
  if (end - begin <= kPiece) return body(begin, end);
  cpu::parallel_for(ceil_div(end - begin, kPiece), [&](std::int64_t first, std::int64_t last) {
    body(begin + first * kPiece, std::min(begin + last * kPiece, end));
  });
}

void copy_sides(const Side& to, const Side& from, std::int64_t bytes) {
  in_pieces(0, bytes, [&](std::int64_t begin, std::int64_t end) {
    if (to.packed() && from.packed()) {
      return void(std::memcpy(to.view().data + begin, from.view().data + begin, end - begin));
    }
    if (to.packed()) return gather(to.view().data + begin, from.view(), begin, end);
    if (from.packed()) return scatter(to.view(), from.view().data + begin, begin, end);
    std::array<std::byte, 16 << 10> between;
    for (; begin < end; begin += std::ssize(between)) {
      const std::int64_t stop = std::min(begin + std::ssize(between), end);
      gather(between.data(), from.view(), begin, stop);
      scatter(to.view(), between.data(), begin, stop);
    }
  });
}

/// A ring of chunks in host memory that the driver can read and write quickly.
struct Pipeline {
  device::Stream& stream;
  device::Pointer staging;
  std::int64_t bytes;
  std::array<std::shared_ptr<device::Signal>, kChunksInFlight> moved = {};

  static std::int64_t slot(std::int64_t begin) { return begin / kChunk % kChunksInFlight; }
  device::Pointer chunk(std::int64_t begin) const {
    return {staging.block, slot(begin) * kChunk, staging.foreign};
  }
  std::int64_t end_of(std::int64_t begin) const { return std::min(begin + kChunk, bytes); }

  void upload(const Side& to, const Side& from) {
    for (std::int64_t begin = 0; begin < bytes; begin += kChunk) {
      if (moved[slot(begin)]) moved[slot(begin)]->wait();
      in_pieces(begin, end_of(begin), [&](std::int64_t first, std::int64_t last) {
        gather(chunk(begin).address() + (first - begin), from.view(), first, last);
      });
      stream.copy(to.pointer(begin), chunk(begin), {end_of(begin) - begin});
      if (end_of(begin) < bytes) moved[slot(begin)] = stream.signal(false);
    }
  }

  void download(const Side& to, const Side& from) {
    const auto fetch = [&](std::int64_t begin) {
      if (begin >= bytes) return;
      stream.copy(chunk(begin), from.pointer(begin), {end_of(begin) - begin});
      moved[slot(begin)] = stream.signal(false);
    };
    for (int i = 0; i < kChunksInFlight; ++i) fetch(i * kChunk);
    for (std::int64_t begin = 0; begin < bytes; begin += kChunk) {
      moved[slot(begin)]->wait();
      in_pieces(begin, end_of(begin), [&](std::int64_t first, std::int64_t last) {
        scatter(to.view(), chunk(begin).address() + (first - begin), first, last);
      });
      fetch(begin + kChunksInFlight * kChunk);
    }
  }
};

/// `work(stream, to, from)` runs as the task.
template <class Work>
Event submit(QueueState& queue, const Place& to, const Place& from, Pace pace, const Work& work) {
  std::vector<Touch> touches;
  if (from.storage) touches.push_back({from.storage.get(), false});
  if (to.storage) {
    const bool all = to.storage != from.storage && to.bytes() == to.storage->bytes;
    touches.push_back({.storage = to.storage.get(), .writes = true, .overwrites = all});
  }
  const std::string_view name = to.on_host() == from.on_host() ? "copy"
                                : to.on_host()                 ? "download"
                                                               : "upload";
  return queue.submit(touches, pace,
                      [&]() -> device::Channel::Work {
                        return [work, target = Side(to), source = Side(from)](
                                   device::Stream& stream) { work(stream, target, source); };
                      },
                      {name, to.bytes(), nullptr, true});
}

}  // namespace

bool Place::packed() const {
  std::int64_t expected = itemsize;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

std::optional<device::Rows> as_rows(const Place& to, const Place& from) {
  device::Rows rows{to.itemsize};
  for (int axis = to.shape.size() - 1; axis >= 0; --axis) {
    const std::int64_t extent = to.shape[axis];
    const std::pair strides(to.strides[axis], from.strides[axis]);
    if (extent == 1) continue;
    if (rows.height == 1 && strides == std::pair(rows.width, rows.width)) {
      rows.width *= extent;
    } else if (rows.height == 1 && std::min(strides.first, strides.second) >= rows.width) {
      rows = {rows.width, extent, strides.first, strides.second};
    } else if (rows.height > 1 &&
               strides == std::pair(rows.to_pitch * rows.height, rows.from_pitch * rows.height)) {
      rows.height *= extent;
    } else {
      return std::nullopt;
    }
  }
  return rows;
}

Event copy_rows(QueueState& queue, const Place& to, const Place& from, const device::Rows& rows) {
  return submit(queue, to, from, Pace::Quick,
                [rows](device::Stream& stream, const Side& target, const Side& source) {
                  stream.copy(target.pointer(), source.pointer(), rows);
                });
}

Event copy_on_host(QueueState& queue, const Place& to, const Place& from) {
  return submit(queue, to, from, Pace::Slow,
                [bytes = to.bytes()](device::Stream&, const Side& target, const Side& source) {
                  copy_sides(target, source, bytes);
                });
}

void copy_now(const Place& to, const Place& from) {
  const BlockingRegion blocking;
  copy_sides(Side(to), Side(from), to.bytes());
}

bool try_copy_directly(QueueState& queue, const Place& to, const Place& from) {
  DeviceState& device = queue.device();
  const bool writes = to.storage != nullptr;
  Storage& storage = writes ? *to.storage : *from.storage;
  const std::int64_t bytes = to.bytes();
  if (!device.backend().is_host() || bytes > kFewBytes || queue.channel().backlog() > 0)
    return false;

  const auto attempt = [&] {
    // The lock keeps other threads from submitting work on the storage meanwhile.
    const DeviceLock lock(device);
    const bool busy =
        writes ? storage.tapes > 0 || !storage.uses.passed()
               : device.writing_queue(storage) != nullptr || !storage.uses.writer().passed();
    // Memory whose address others know may be under the foreign side too, or be borrowed.
    if (busy || storage.exposed) return false;
    device.check(storage);
    device.provide_memory(storage, nullptr);
    copy_sides(Side(to), Side(from), bytes);
    return true;
  };
  if (attempt()) return true;
  if (writes) return false;
  device.wait_for(storage);
  return attempt();
}

device::Block allocate_staging(QueueState& queue, std::int64_t bytes) {
  const BlockingRegion blocking;
  DeviceState& device = queue.device();
  const bool pinned = device.backend().info().has("host_memory");
  return (pinned ? device.pool(MemoryKind::Host) : cpu_device_state().pool()).allocate(bytes);
}

Event copy_staged(QueueState& queue, const Place& to, const Place& from, bool in_order) {
  const std::int64_t bytes = to.bytes();
  const bool pinned = queue.device().backend().info().has("host_memory");
  device::Block block = allocate_staging(queue, std::min(bytes, kChunksInFlight * kChunk));
  const auto work = [staging = device::Pointer{block.get(), 0, !pinned}, bytes, in_order,
                     uploads = from.on_host()](device::Stream& stream, const Side& target,
                                               const Side& source) {
    if (uploads && in_order) stream.signal(false)->wait();
    Pipeline pipeline{stream, staging, bytes};
    uploads ? pipeline.upload(target, source) : pipeline.download(target, source);
  };
  Event event = submit(queue, to, from, Pace::Slow, work);
  block.set_uses(uses_until(event));
  return event;
}

}  // namespace striate::runtime
