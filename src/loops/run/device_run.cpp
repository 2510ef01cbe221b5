#include "loops/run/device_run.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/layout.h"
#include "loops/run/run.h"
#include "runtime/devices/device_state.h"
#include "runtime/queue/kernel_task.h"
#include "runtime/queue/scopes.h"

namespace striate::loops {
namespace {

/// The host waits after so many launches, so that it sees a failure, and its queue stays short.
constexpr std::int64_t kMostLaunchesAhead = 2048;
constexpr int kWordsBeforeAnchors = 4;

}  // namespace

Array bytes_of(const std::shared_ptr<runtime::Storage>& storage, std::int64_t offset,
               std::int64_t count) {
  return {storage, Layout::c_order({count}), DType::UInt8, offset};
}

DeviceRun::DeviceRun(Region& region, Frame& frame, std::function<void()> save)
    : region_(region),
      frame_(frame),
      save_(std::move(save)),
      report_(runtime::make_array(
          *region.device(), Layout::c_order({std::int64_t{8} * report::kWords}), DType::UInt8)) {
  map(report::kAddress, report_);
  frame_.free_blocks();
}

DeviceRun::~DeviceRun() { std::fill_n(&frame_.words[frame::kCapacities], frame::kBlocks, 0); }

void DeviceRun::map(std::int64_t address, Array bytes) {
  mapped_.insert_or_assign(address, std::move(bytes));
}

std::optional<Array> DeviceRun::byte_at(std::int64_t address) const {
  const auto next = mapped_.upper_bound(address);
  if (next == mapped_.begin()) return std::nullopt;
  const auto& [start, bytes] = *std::prev(next);
  if (address - start >= bytes.size()) return std::nullopt;
  return Array(bytes.storage(), scalar_, DType::UInt8, bytes.offset() + address - start);
}

Array DeviceRun::view(std::int64_t address, DType dtype, const Shape& shape, Dims strides) const {
  const Array first = byte_at(address).value_or(report_);
  for (std::int64_t& stride : strides) stride /= itemsize(dtype);
  return {first.storage(), Layout::make(shape, strides), dtype, first.offset()};
}

void DeviceRun::grow(int block, std::int64_t bytes) {
  const std::int64_t size = frame_.next_capacity(block, bytes);
  if (size >= slot_address(1) - slot_address(0))
    fail<MemoryError>("cannot allocate {} bytes for an array in a compiled loop", bytes);
  const std::int64_t address = slot_address(1 + block);
  map(address, runtime::make_array(*region_.device(), Layout::c_order({size}), DType::UInt8));
  frame_.words[frame::kAddresses + block] = address;
  frame_.words[frame::kCapacities + block] = size;
}

bool DeviceRun::launch(const std::int64_t* words) {
  const Region::Kernel& kernel = region_.kernel(static_cast<int>(words[0]));
  const DeviceKernel& source = *kernel.source;
  if (source.may_be_undone && save_) std::exchange(save_, nullptr)();
  if (source.may_fail && !std::exchange(has_flags_, true)) report_(slice(0, 8)).assign(0);
  for (const int word : source.results) {
    stale_.set(word);
    words_.resize(std::max<std::size_t>(words_.size(), word + 1));
  }

  runtime::KernelTask task(current_queue_state(*region_.device()), "loop", kernel.executable.get());
  const Array flags = *byte_at(report::kAddress);
  task.add_array(flags, true);
  const std::int64_t* word = words + kWordsBeforeAnchors;
  for (std::size_t i = 0; i < kernel.written.size(); ++i, ++word) {
    const std::optional<Array> first = byte_at(*word * itemsize(source.buffers[i].type));
    task.add_array(first.value_or(flags), kernel.written[i]);
  }
  flag_ = 1 - flag_;
  std::vector<std::uint64_t> arguments{static_cast<std::uint64_t>(flag_), is_unsettled_ ? 1U : 0U};
  arguments.insert(arguments.end(), word, word + kernel.argument_words);
  is_unsettled_ |= source.may_fail;

  const auto bind = [&](std::vector<device::Pointer> buffers) {
    return [executable = kernel.executable, groups = words[1], buffers = std::move(buffers),
            arguments = std::move(arguments)](device::Stream& stream) {
      stream.launch(*executable, groups, buffers, arguments);
    };
  };
  task.run(std::cref(bind));
  if (++launches_ % kMostLaunchesAhead != 0) return true;
  read_report();
  return settle();
}

void DeviceRun::read_report() {
  report_(slice(0, 8 * std::ssize(words_))).copy_to_host(words_.data());
  stale_.reset();
  if (!has_flags_) words_[0] = 0;
  is_unsettled_ = false;
}

bool DeviceRun::settle() {
  if (is_unsettled_) read_report();
  return words_[0] == 0;
}

bool DeviceRun::fetch(std::int64_t& word) {
  if (stale_[word]) read_report();
  word = words_[word];
  return words_[0] == 0;
}

}  // namespace striate::loops
