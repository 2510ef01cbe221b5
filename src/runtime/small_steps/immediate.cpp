#include "runtime/small_steps/immediate.h"

#include <cstring>

#include "fusion/single.h"
#include "fusion/strategy.h"
#include "runtime/devices/device_state.h"

namespace striate::runtime {
namespace {

using fusion::Input;
using fusion::Node;
using fusion::Single;

/// The most elements of a small operation, and of one that still fits in a core's cache.
constexpr std::int64_t kSmall = 512;
constexpr std::int64_t kMedium = 1 << 14;
static_assert(kMedium <= fusion::kWholeRow);
/// This many small operations, with no wait among them, are taken for a loop.
constexpr int kLoopSteps = 256;
constexpr int kMostStalls = 32;
/// After this many nodes in a row miss the plan cache, `kMediumSteps` operations are done at once
/// before planning is tried again.
constexpr int kMostUnplanned = 512;
/// A loop with more layouts than this on one tape is changing its sizes, even if an earlier run has
/// left its plans in the cache.
constexpr std::size_t kManyLayouts = 32;
constexpr int kMediumSteps = 1 << 15;

constexpr std::int64_t kNoStride = INT64_MIN;

/// The stride that visits the elements in C order, if one does.
std::int64_t only_stride(const Layout& layout) {
  if (layout.low() == layout.high()) return 0;
  if (layout.c_contiguous()) return 1;
  for (int axis = 0; axis < layout.ndim(); ++axis) {
    if (layout.shape()[axis] == layout.size()) return layout.strides()[axis];
  }
  return kNoStride;
}

std::byte* start_of(Storage& storage) {
  return storage.memory != nullptr ? static_cast<std::byte*>(storage.memory) : storage.value.data();
}
std::byte* address_of(const Array& array) { return start_of(*array.storage()) + array.offset(); }

/// Unlike a `memmove` of variable size, this makes no function call for a real number.
void copy_element(void* to, const void* from, int size) {
  switch (size) {
    case 1: return void(std::memmove(to, from, 1));
    case 2: return void(std::memmove(to, from, 2));
    case 4: return void(std::memmove(to, from, 4));
    case 8: return void(std::memmove(to, from, 8));
    default: return void(std::memmove(to, from, size));
  }
}

/// A kernel's copy changes some bits: a true bool becomes 1, and a float16 NaN becomes quiet.
bool copies_as_bytes(DType dtype) { return dtype != DType::Bool && dtype != DType::Float16; }

void note_write(Storage& storage) {
  if (storage.memory == nullptr) storage.holds_value.store(true, std::memory_order_release);
  storage.count_write();
  if (storage.event.state() != nullptr) storage.event = {};
}

}  // namespace

bool read_held_value(const Array& array, Constant& value) {
  const Storage& storage = *array.storage();
  const DType dtype = array.dtype();
  if (!storage.holds_value.load(std::memory_order_acquire) || storage.bytes != itemsize(dtype) ||
      !HostNumber::suits(dtype))
    return false;
  std::memcpy(&value.re, storage.value.data(), sizeof value.re);
  std::memcpy(&value.im, storage.value.data() + sizeof value.re, sizeof value.im);
  if (dtype == DType::Bool) value.re = value.re != 0 ? 1 : 0;
  return true;
}

bool Immediate::enabled() const {
  return channel_.idle() && device_.backend().immediate_mode() != device::ImmediateMode::Never;
}

bool Immediate::qualifies(std::int64_t length, bool reduces) {
  if (fresh_.load(std::memory_order_relaxed)) {
    fresh_.store(false, std::memory_order_relaxed);
    small_steps_ = stalls_ = unplanned_nodes_ = medium_steps_left_ = 0;
  }
  if (length > kMedium) return false;
  const device::ImmediateMode immediate_mode = device_.backend().immediate_mode();
  if (immediate_mode != device::ImmediateMode::InLoops)
    return immediate_mode == device::ImmediateMode::Always;
  const bool looping = small_steps_ == kLoopSteps;
  if (length <= kSmall && !looping) ++small_steps_;
  // A reduction of arrays that are in memory has no producers to fuse with.
  if (length == 1 || (looping && (length <= kSmall || reduces))) return true;
  if (medium_steps_left_ == 0) return false;
  --medium_steps_left_;
  return true;
}

void Immediate::note_plan(const fusion::Tape& tape, bool cached) {
  const auto medium = [](const LayoutRef& layout) { return layout->size() <= kMedium; };
  const bool restless = !cached || tape.layouts.size() > kManyLayouts;
  const bool wasted = restless && std::ranges::all_of(tape.layouts, medium);
  unplanned_nodes_ = wasted ? unplanned_nodes_ + static_cast<int>(tape.nodes.size()) : 0;
  if (unplanned_nodes_ < kMostUnplanned) return;
  unplanned_nodes_ = 0;
  medium_steps_left_ = kMediumSteps;
}

bool Immediate::is_ready(Storage& storage, bool writes) const {
  if (storage.shared() || storage.failure) return false;
  if (storage.has_checks.load(std::memory_order_relaxed) && !drop_settled_checks(storage))
    return false;
  if (storage.tapes > 0) {
    const int slot = recording_.find(storage);
    if (writes || storage.tapes > 1 || slot < 0 || recording_.tape.storages[slot].written)
      return false;
  }
  if (storage.memory == nullptr) return writes || storage.holds_value;
  const device::Mark& writer = storage.uses.writer();
  return (writes ? storage.uses.passed() : writer.passed()) && !writer.failure();
}

std::byte* Immediate::place_for(Storage& storage, DType dtype) {
  if (storage.memory != nullptr) return start_of(storage);
  if (storage.holds_value) return nullptr;
  if (storage.bytes > itemsize(dtype)) {
    device::Block block = device_.pool().reuse(storage.bytes);
    if (!block) return nullptr;
    storage.adopt(std::move(block));
  }
  return start_of(storage);
}

bool Immediate::read(Storage& storage, std::int64_t offset, HostNumber& number) {
  if (!enabled() || !is_ready(storage, false)) return false;
  number.value = {};
  copy_element(&number.value, start_of(storage) + offset, itemsize(number.dtype));
  if (number.dtype == DType::Bool) number.value.re = number.value.re != 0 ? 1 : 0;
  return true;
}

bool Immediate::write(Storage& storage, std::int64_t offset, const HostNumber& number) {
  if (storage.memory == nullptr || !enabled() || !is_ready(storage, true)) return false;
  copy_element(start_of(storage) + offset, &number.value, itemsize(number.dtype));
  note_write(storage);
  return true;
}

Immediate::Outcome Immediate::attempt(const Node& node, std::span<const Source> sources,
                                      const Array& output) {
  const bool reduces = node.kind == Node::Kind::Reduce;
  const std::int64_t length = reduces ? sources[0].array->size() : output.size();
  const auto decline = [&] {
    stalls_ = 0;
    return Outcome::Declined;
  };
  // Only sums of complex numbers are folded; the others are reduced as columns are.
  const bool supported = reduces ? output.size() == 1 && (!is_complex(sources[0].type) ||
                                                          node.reduction == fusion::Reduction::Sum)
                                 : node.kind == Node::Kind::Copy || node.kind == Node::Kind::Apply;
  if (!qualifies(length, reduces) || !supported) return decline();
  const std::int64_t output_stride = only_stride(*output.layout());
  if (output_stride == kNoStride) return decline();

  Single single{node.kind,
                node.op,
                node.reduction,
                node.result,
                length_class(node.kind, length),
                Single::form_of(output_stride),
                output.dtype()};
  std::array<void*, 1 + Single::kMostInputs> buffers{};
  Single::Words words{static_cast<std::uint64_t>(length),
                      static_cast<std::uint64_t>(output_stride)};
  int buffer_count = 1;
  int word_count = Single::kSizeWords;
  bool ready = channel_.idle() && is_ready(*output.storage(), true);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Source& source = sources[i];
    if (source.kind == Input::Kind::Constant) {
      const auto& [value, dtype] = source.constant;
      single.inputs[i] = {Single::Form::Constant, dtype, source.type};
      words[word_count++] = value.re;
      if (is_complex(dtype)) words[word_count++] = value.im;
      continue;
    }
    if (source.kind != Input::Kind::View) return decline();
    const std::int64_t stride = only_stride(*source.array->layout());
    if (stride == kNoStride) return decline();
    single.inputs[i] = {Single::form_of(stride), source.array->dtype(), source.type};
    words[2 + i] = stride;
    buffers[buffer_count++] = address_of(*source.array);
    ready = ready && is_ready(*source.array->storage(), false);
  }
  if (!ready) {
    if (++stalls_ < kMostStalls) return Outcome::Declined;
    stalls_ = 0;
    return Outcome::Stalled;
  }

  device::Executable& kernel = *device_.plans().singles().get(single);
  std::byte* place = place_for(*output.storage(), output.dtype());
  if (place == nullptr) return Outcome::NeedsMemory;
  buffers[0] = place + output.offset();
  kernel.run_here(std::span(buffers).first(buffer_count), words.data());
  note_write(*output.storage());
  return Outcome::Done;
}

Immediate::Outcome Immediate::take(const Array& table, const Array& indices, const Array& output) {
  const std::int64_t length = indices.size();
  if (length > kSmall || !qualifies(length, false) || !channel_.idle() ||
      !copies_as_bytes(table.dtype()) || !is_ready(*table.storage(), false) ||
      !is_ready(*indices.storage(), false))
    return Outcome::Declined;
  const int index_size = itemsize(indices.dtype());
  const int unused_bits = 64 - 8 * index_size;
  const std::int64_t extent = table.size();
  std::array<std::int64_t, kSmall> positions;  // NOLINT(*-member-init): only the start is used
  for (std::int64_t i = 0; i < length; ++i) {
    std::int64_t position = 0;
    copy_element(&position, address_of(indices) + i * indices.layout()->strides()[0] * index_size,
                 index_size);
    if (is_signed(indices.dtype())) {
      position = position << unused_bits >> unused_bits;
      if (position < 0) position += extent;
    }
    if (position < 0 || position >= extent) return Outcome::Declined;
    positions[i] = position;
  }
  std::byte* to = place_for(*output.storage(), output.dtype());
  if (to == nullptr) return Outcome::NeedsMemory;
  const int size = itemsize(table.dtype());
  const std::int64_t step = table.layout()->strides()[0] * size;
  for (std::int64_t i = 0; i < length; ++i)
    copy_element(to + i * size, address_of(table) + positions[i] * step, size);
  note_write(*output.storage());
  return Outcome::Done;
}

}  // namespace striate::runtime
