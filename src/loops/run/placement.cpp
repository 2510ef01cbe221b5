#include "loops/run/placement.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/error.h"
#include "core/interrupt.h"
#include "core/settings.h"
#include "runtime/devices/device_state.h"
#include "striate/creation.h"
#include "striate/elementwise.h"

namespace striate::loops {
namespace {

/// A copy's address is the same as its original's, modulo this.
constexpr std::int64_t kAlignment = 16;

std::int64_t address_of(const std::byte* pointer) { return pointer - origin(); }

std::byte* data_of(const Array& on_cpu) { return static_cast<std::byte*>(raw_pointer(on_cpu)); }

/// A copy that is the caller's own, also if the device is the CPU.
Array copy_to(const Array& array, Device device) {
  return array.device() == device ? copy(array) : array.to_device(device);
}

/// Also ends the run if another thread writes to an array of which it has a copy.
class CopyWatcher final : public Run::Watcher {
 public:
  explicit CopyWatcher(Run::Watcher& inner) : inner_(inner) {}
  void add(const Array& array) {
    versions_.emplace_back(array.storage().get(), array.storage()->version);
  }

  void serve(Frame& frame) override { inner_.serve(frame); }
  bool inputs_changed() override {
    const auto is_newer = [](const auto& each) { return each.first->version != each.second; };
    return std::ranges::any_of(versions_, is_newer) || inner_.inputs_changed();
  }

 private:
  Run::Watcher& inner_;
  std::vector<std::pair<const runtime::Storage*, std::uint32_t>> versions_;
};

}  // namespace

Placement::Placement(Region& region, Run& run, std::vector<InputMemory*> inputs, int words)
    : region_(region),
      run_(run),
      inputs_(std::move(inputs)),
      words_(run.frame().values(), run.frame().values() + words) {
  std::vector<std::pair<const InputMemory*, bool>> sorted;
  for (int root = -1; const InputMemory* input : inputs_) {
    const bool is_written = region.writes(root--) && input->writeable;
    if (input->low == input->high) continue;
    sorted.emplace_back(input, is_written);
    if (is_written && input->on_device != nullptr) written_.push_back(*input->on_device);
  }
  std::ranges::sort(sorted, {}, [](const auto& each) { return each.first->low; });
  for (const auto& [input, is_written] : sorted) {
    const Array* array = input->on_device;
    // A storage starts at an aligned address. The host's memory before an array may not be mapped.
    std::byte* low = input->low - (array != nullptr ? address_of(input->low) % kAlignment : 0);
    if (pieces_.empty() || pieces_.back().high <= low) pieces_.push_back({low, low, false, {}});
    Piece& piece = pieces_.back();
    piece.high = std::max(piece.high, input->high);
    piece.is_written |= is_written;
    if (array == nullptr) continue;
    piece.on_device = bytes_of(array->storage(), array->offset() + (piece.low - input->data),
                               piece.high - piece.low);
  }
  place_ = choose();
}

double Placement::copy_seconds(bool to_host) const {
  double seconds = 0;
  for (const Piece& piece : pieces_) {
    if (piece.on_device.has_value() == to_host)
      seconds += (piece.is_written ? 2 : 1) * transfer_seconds(piece.high - piece.low);
  }
  return seconds;
}

Placement::Place Placement::choose() {
  const std::string choice = setting("STRIATE_LOOPS");
  if (choice == "host" || region_.checks_races()) return Place::Host;
  if (!choice.empty() && choice != "device")
    fail<ValueError>("STRIATE_LOOPS is '{}'; expected device or host", choice);
  estimate_ = region_.estimate(words_);
  estimate_.on_device += copy_seconds(false);
  estimate_.on_host += copy_seconds(true);
  if (!choice.empty()) return Place::Device;
  if (estimate_.on_tape < std::min(estimate_.on_device, estimate_.on_host)) return Place::Tape;
  return estimate_.on_device < estimate_.on_host ? Place::Device : Place::Host;
}

int Placement::execute(Run::Watcher& watcher) {
  if (place_ == Place::Device) {
    region_.load(estimate_.kernels);
    overhead_ = copy_seconds(false);
    if (const std::optional<int> status = execute_on_device(watcher)) return *status;
    overhead_ = std::isfinite(estimate_.on_device) ? estimate_.on_device : 0;
    device_run_.reset();
    std::ranges::copy(words_, run_.frame().values());
  }
  overhead_ += copy_seconds(true);
  return execute_on_host(watcher);
}

std::optional<int> Placement::execute_on_device(Run::Watcher& watcher) {
  const Device device(*region_.device());
  DeviceRun& run = device_run_.emplace(region_, run_.frame(), [this] {
    for (const Array& array : written_) saved_.push_back(copy(array));
  });
  for (Piece& piece : pieces_) {
    if (!piece.on_device) {
      const std::int64_t shift = reinterpret_cast<std::intptr_t>(piece.low) % kAlignment;
      const Array padded = zeros({shift + (piece.high - piece.low)},
                                 {.dtype = DType::UInt8, .device = Device("cpu")});
      piece.before = padded(slice(shift, {}));
      std::memcpy(data_of(*piece.before), piece.low, piece.high - piece.low);
      piece.copy = copy_to(padded, device)(slice(shift, {}));
    }
    run.map(address_of(piece.low), piece.on_device ? *piece.on_device : *piece.copy);
  }

  int status = run_.execute(region_, watcher, &run);
  bool has_failed = status < kFirstExit && !run_.error();
  try {
    has_failed |= !run.settle();
  } catch (const Interrupted&) {
    run_.fail();
    status = kAborted;
  }
  const Uninterruptible uninterruptible;
  if (has_failed) {
    for (std::size_t i = 0; i < saved_.size(); ++i) written_[i].assign(saved_[i]);
    saved_.clear();
    return run_.error() ? std::optional<int>(kAborted) : std::nullopt;
  }
  for (const Piece& piece : pieces_) {
    if (piece.on_device || !piece.is_written) continue;
    // Another thread may have written the bytes that the region left alone.
    const std::vector<std::uint8_t> after = piece.copy->to_vector<std::uint8_t>();
    const std::byte* before = data_of(*piece.before);
    for (std::size_t i = 0; i < after.size(); ++i) {
      if (std::byte{after[i]} != before[i]) piece.low[i] = std::byte{after[i]};
    }
  }
  return status;
}

int Placement::execute_on_host(Run::Watcher& watcher) {
  CopyWatcher copy_watcher(watcher);
  std::vector<Piece*> changed;
  for (Piece& piece : pieces_) {
    if (!piece.on_device) continue;
    copy_watcher.add(*piece.on_device);
    if (piece.is_written) {
      piece.before = copy(*piece.on_device);
      changed.push_back(&piece);
    }
    piece.copy = copy_to(piece.is_written ? *piece.before : *piece.on_device, Device("cpu"));
    const std::ptrdiff_t shift = data_of(*piece.copy) - piece.low;
    for (InputMemory* input : inputs_) {
      if (input->low < piece.low || input->low >= piece.high) continue;
      input->data += shift;
      run_.frame().values()[input->word] += shift / itemsize(real_type(input->dtype));
    }
  }
  const int status = run_.execute(region_, copy_watcher);
  const Uninterruptible uninterruptible;
  for (const Piece* piece : changed) {
    const Array after = piece->copy->to_device(piece->on_device->device());
    piece->on_device->assign(where(after != *piece->before, after, *piece->on_device));
  }
  return status;
}

Array Placement::temporary(std::byte* start, std::int64_t count) const {
  if (device_run_) return device_run_->view(address_of(start), DType::UInt8, {count}, {1});
  return copy_to(wrap({start, DType::UInt8, {count}, {1}, Device("cpu")}),
                 Device(*region_.device()));
}

}  // namespace striate::loops
