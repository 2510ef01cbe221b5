#include "runtime/small_steps/element_reads.h"

#include <cstring>

#include "runtime/memory/read_cache.h"
#include "runtime/memory/transfer.h"

namespace striate::runtime {
namespace {

/// This many bytes cross the bus about as quickly as one element does.
constexpr std::int64_t kCachedBytes = 4 << 10;

struct CachedElements final : ReadCache {
  bool copy(void* destination, std::int64_t offset, std::int64_t size) const {
    if (offset < begin || offset + size > begin + std::ssize(bytes)) return false;
    std::memcpy(destination, bytes.data() + (offset - begin), size);
    return true;
  }

  std::int64_t begin = 0;
  std::vector<std::byte> bytes;
};

struct Spot {
  std::shared_ptr<Storage> storage;
  std::int64_t offset;
};

/// The place that the tape copies the element from, if the tape does not write that storage; or
/// else the element's own place.
Spot origin_of(const Array& element, const Recording& recording) {
  Spot own{element.storage(), element.offset()};
  const int slot = recording.find(*own.storage);
  // A kernel's copy of a bool or a float16 can change its bits.
  if (slot < 0 || own.storage->bytes != itemsize(element.dtype()) || own.storage->failure ||
      element.dtype() == DType::Bool || element.dtype() == DType::Float16)
    return own;
  const fusion::Tape& tape = recording.tape;
  const auto writer = std::find_if(tape.nodes.rbegin(), tape.nodes.rend(), [&](const auto& node) {
    return tape.views[node.output].storage == slot;
  });
  if (writer == tape.nodes.rend() || writer->kind != fusion::Node::Kind::Copy ||
      writer->inputs[0].kind != fusion::Input::Kind::View)
    return own;
  const fusion::View& source = tape.views[writer->inputs[0].id];
  const std::shared_ptr<Storage>& storage = recording.storages[source.storage];
  const bool plain = source.dtype == element.dtype() && writer->inputs[0].type == source.dtype &&
                     tape.views[writer->output].dtype == source.dtype;
  if (!plain || tape.storages[source.storage].written || !can_cache_reads(*storage)) return own;
  return {storage, source.offset};
}

/// The bytes from `begin` up to `end`, once the storage's writers are done.
std::vector<std::byte> download(QueueState& queue, Storage& storage, std::int64_t begin,
                                std::int64_t end) {
  const BlockingRegion blocking;
  const bool pinned = queue.device().backend().info().has("host_memory");
  device::Block block = allocate_staging(queue, kCachedBytes);
  const auto bind = [&]() -> device::Channel::Work {
    return [to = device::Pointer{block.get(), 0, !pinned},
            from = device::Pointer{storage.memory, begin},
            size = end - begin](device::Stream& stream) { stream.copy(to, from, {size}); };
  };
  const Touch touch{&storage, false};
  const Event event =
      queue.submit(std::span(&touch, 1), device::Channel::Pace::Quick, std::cref(bind),
                   {"download", end - begin, nullptr, true}, false);
  block.set_uses(uses_until(event));
  event.state()->end->wait();
  collect_retired();
  const auto* first = static_cast<const std::byte*>(block.get());
  return {first, first + (end - begin)};
}

}  // namespace

bool read_element(QueueState& queue, const Array& element, void* destination) {
  const std::int64_t size = itemsize(element.dtype());
  const auto cached = std::make_shared<CachedElements>();
  Spot spot;
  bool keeps = false;
  {
    const DeviceLock lock(queue.device());
    spot = origin_of(element, queue.recording());
    const auto* known = cached_read<CachedElements>(*spot.storage);
    if (known != nullptr && known->copy(destination, spot.offset, size)) return false;
    cached->version = spot.storage->version;
    keeps = can_cache_reads(*spot.storage);
  }
  // An element may be less aligned than it is long.
  const std::int64_t page = spot.offset / kCachedBytes * kCachedBytes;
  cached->begin = keeps && spot.offset + size <= page + kCachedBytes ? page : spot.offset;
  const std::int64_t end =
      std::min(cached->begin + (keeps ? kCachedBytes : size), spot.storage->bytes);
  cached->bytes = download(queue, *spot.storage, cached->begin, end);
  if (spot.storage != element.storage() &&
      (spot.storage->version != cached->version || !can_cache_reads(*spot.storage))) {
    // Another thread has written the origin since the element was taken.
    queue.flush();
    read_element(queue, element, destination);
    return true;
  }
  cached->copy(destination, spot.offset, size);
  const DeviceLock lock(queue.device());
  if (keeps) spot.storage->read_cache = cached;
  return true;
}

}  // namespace striate::runtime
