#include "runtime/small_steps/element_reads.h"

#include <cstring>

#include "runtime/memory/read_cache.h"
#include "runtime/memory/transfer.h"

namespace striate::runtime {
namespace {

/// These cross the bus about as soon as one element does.
constexpr std::int64_t kExcerptBytes = 4 << 10;

struct Excerpt final : Memo {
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

/// Where the tape copies the element from, if that stays as it is; or else its own place.
Spot origin_of(const Array& element, const Recording& recording) {
  Spot own{element.storage(), element.offset()};
  const int slot = recording.find(*own.storage);
  // A kernel's copy of these changes some bits.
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
  if (!plain || tape.storages[source.storage].written || !keeps_memos(*storage)) return own;
  return {storage, source.offset};
}

/// The bytes from `begin` up to `end`, once the storage's writers are done.
std::vector<std::byte> download(Lane& lane, Storage& storage, std::int64_t begin,
                                std::int64_t end) {
  const BlockingRegion blocking;
  const bool pinned = lane.engine().backend().info().has("host_memory");
  device::Block block = allocate_staging(lane, kExcerptBytes);
  const auto bind = [&]() -> device::Channel::Work {
    return [to = device::Pointer{block.get(), 0, !pinned},
            from = device::Pointer{storage.memory, begin},
            size = end - begin](device::Stream& stream) { stream.copy(to, from, {size}); };
  };
  const Touch touch{&storage, false};
  const Event event = lane.submit(std::span(&touch, 1), device::Channel::Pace::Quick,
                                  std::cref(bind), {"download", end - begin, nullptr, true}, false);
  block.set_uses(uses_until(event));
  event.state()->end->wait();
  collect_retired();
  const auto* first = static_cast<const std::byte*>(block.get());
  return {first, first + (end - begin)};
}

}  // namespace

bool read_element(Lane& lane, const Array& element, void* destination) {
  const std::int64_t size = itemsize(element.dtype());
  const auto excerpt = std::make_shared<Excerpt>();
  Spot spot;
  bool keeps = false;
  {
    const EngineLock lock(lane.engine());
    spot = origin_of(element, lane.recording());
    const auto* known = recall<Excerpt>(*spot.storage);
    if (known != nullptr && known->copy(destination, spot.offset, size)) return false;
    excerpt->version = spot.storage->version;
    keeps = keeps_memos(*spot.storage);
  }
  // An element may be less aligned than it is long.
  const std::int64_t page = spot.offset / kExcerptBytes * kExcerptBytes;
  excerpt->begin = keeps && spot.offset + size <= page + kExcerptBytes ? page : spot.offset;
  const std::int64_t end =
      std::min(excerpt->begin + (keeps ? kExcerptBytes : size), spot.storage->bytes);
  excerpt->bytes = download(lane, *spot.storage, excerpt->begin, end);
  if (spot.storage != element.storage() &&
      (spot.storage->version != excerpt->version || !keeps_memos(*spot.storage))) {
    // Another thread has written the origin since the element was taken.
    lane.flush();
    read_element(lane, element, destination);
    return true;
  }
  excerpt->copy(destination, spot.offset, size);
  const EngineLock lock(lane.engine());
  if (keeps) spot.storage->memo = excerpt;
  return true;
}

}  // namespace striate::runtime
