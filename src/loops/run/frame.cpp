// Frames, and the blocks of memory that their temporaries lie in.

#include <sys/mman.h>

#include <cstdlib>
#include <utility>

#include "core/error.h"
#include "loops/run/run.h"

namespace striate::loops {
namespace {

constexpr std::int64_t kLineBytes = 64;
constexpr std::int64_t kHugePage = 2 << 20;
/// A spare frame keeps its blocks if they are no larger than this in all.
constexpr std::int64_t kMostKeptBytes = 4 << 20;

thread_local std::vector<std::unique_ptr<Frame>> spare_frames;

}  // namespace

Frame::Frame() : words{} { words[frame::kSelf] = reinterpret_cast<std::int64_t>(this); }
Frame::~Frame() { free_blocks(); }

std::int64_t Frame::next_capacity(int number, std::int64_t bytes) const {
  if (number >= frame::kBlocks)
    fail<MemoryError>("a compiled loop has more than {} temporary arrays at once", frame::kBlocks);
  // A loop whose arrays grow a little at each turn should not allocate at each.
  const std::int64_t capacity = words[frame::kCapacities + number];
  return std::max(bytes, capacity + capacity / 4);
}

void Frame::grow(int number, std::int64_t bytes) {
  const std::int64_t wanted = next_capacity(number, bytes);
  std::int64_t& capacity = words[frame::kCapacities + number];
  if (capacity > 0) std::free(block(number));
  held_bytes -= std::exchange(capacity, 0);
  const std::int64_t alignment = wanted >= 2 * kHugePage ? kHugePage : kLineBytes;
  const std::int64_t size = (wanted / alignment + 1) * alignment;
  void* memory = std::aligned_alloc(alignment, size);
  if (memory == nullptr)
    fail<MemoryError>("cannot allocate {} bytes for an array in a compiled loop", bytes);
  if (alignment == kHugePage) madvise(memory, size, MADV_HUGEPAGE);
  words[frame::kAddresses + number] =
      reinterpret_cast<std::int64_t>(memory) - reinterpret_cast<std::int64_t>(origin());
  held_bytes += capacity = size;
}

void Frame::free_blocks() {
  for (int number = 0; number < frame::kBlocks; ++number) {
    if (std::exchange(words[frame::kCapacities + number], 0) > 0) std::free(block(number));
  }
  held_bytes = 0;
}

FrameLoan::FrameLoan(Run& run, const std::atomic<int>* launch) {
  std::vector<std::unique_ptr<Frame>>& spares = spare_frames;
  if (spares.empty()) {
    frame_ = std::make_unique<Frame>();
  } else {
    frame_ = std::move(spares.back());
    spares.pop_back();
  }
  frame_->run = &run;
  frame_->launch = launch;
  frame_->fuel = 0;
}

FrameLoan::~FrameLoan() {
  if (frame_->held_bytes > kMostKeptBytes) frame_->free_blocks();
  spare_frames.push_back(std::move(frame_));
}

}  // namespace striate::loops
