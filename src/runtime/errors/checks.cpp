#include "runtime/errors/checks.h"

#include <cstdio>
#include <future>
#include <utility>

#include "device/process/exit_handler.h"
#include "device/process/threads.h"
#include "runtime/memory/read_cache.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/scopes.h"

namespace striate::runtime {
namespace {

/// A thread that gets this many checks ahead of the device waits for it.
constexpr std::int64_t kSlots = 1024;
constexpr std::int64_t kSlotBytes = (kSlotWords * 8 + 15) / 16 * 16;
/// Settling this often keeps the storages' lists of pending checks short.
constexpr std::uint32_t kSettleEvery = 16;
/// Recording a check takes about as long as testing this many elements.
constexpr std::int64_t kElementsPerCheck = 4096;
/// Dropping the checks means compiling other kernels, which pays only in a long loop.
constexpr int kLeastChecks = 64;
constexpr std::chrono::seconds kPatienceAtExit(2);

/// What is known of an array that a loop takes its indices from. Once checking its parts has cost
/// as much as checking the whole, the whole is checked. If that passes, the parts need no checks.
struct IndexRange final : ReadCache {
  DType dtype = DType::Int64;
  mutable std::int64_t checks = 0;
  mutable std::int64_t elements_checked = 0;
  mutable std::int64_t low = 0;
  mutable std::int64_t high = 0;
  mutable std::shared_ptr<Check> whole;
};

std::vector<std::int64_t> download(const std::shared_ptr<Storage>& slots, std::int64_t first,
                                   std::int64_t bytes) {
  const Uninterruptible uninterruptible;
  std::vector<std::int64_t> copy(bytes / 8);
  const Queue queue{Device(*slots->device)};
  const Place from{slots, first, bytes, {}, {}};
  const Place to{nullptr, reinterpret_cast<std::int64_t>(copy.data()), bytes, {}, {}};
  mark_of(copy_rows(queue.state(), to, from, {bytes})).wait();
  return copy;
}

std::atomic<bool> reported = false;
[[maybe_unused]] const bool kReportsAtExit =
    (device::before_exit(device::ExitStage::ReportErrors, report_at_exit), true);

}  // namespace

MemoryKind kind_for_reports(const DeviceState& device) {
  // Users' kernels report by atomics.
  const device::Backend& backend = device.backend();
  const bool pinned = backend.info().has("host_memory") && backend.target().host_memory_atomics;
  return pinned ? MemoryKind::Host : MemoryKind::Device;
}

const std::int64_t* slot_address(const Check& check) {
  return static_cast<const std::int64_t*>(check.slot->storage()->memory) + check.slot->offset() / 8;
}

void Checks::make_slots() {
  auto slots = std::make_shared<Storage>(device_, kSlots * kSlotBytes, kind_for_reports(device_));
  device_.provide_memory(*slots, nullptr);
  slots_ = std::move(slots);
  for (std::int64_t slot = 0; slot < kSlots; ++slot) free_slots_.push_front({slot * kSlotBytes});
}

std::shared_ptr<Check> Checks::open(const QueueState& queue,
                                    decltype(Check::make_error) make_error) {
  if (++opened_ % kSettleEvery == 0) settle();
  while (true) {
    std::shared_ptr<Check> oldest;
    {
      const DeviceLock lock(device_);
      if (!slots_) make_slots();
      if (!free_slots_.empty()) {
        auto own = std::make_shared<Storage>(device_, slots_->bytes, slots_->kind);
        own->memory = slots_->memory;
        const FreeSlot vacant = std::move(free_slots_.back());
        free_slots_.pop_back();
        if (vacant.failed) {
          device_.run_conflicts(*vacant.failed, true, nullptr);
          own->uses = vacant.failed->uses;
        }
        Array slot(std::move(own), Layout::of_scalar(), DType::Int64, vacant.offset);
        ++unsettled_count_;
        return unsettled_.emplace_back(new Check{
            .queue = &queue, .slot = std::move(slot), .make_error = std::move(make_error)});
      }
      oldest = unsettled_.front();
    }
    wait_for(*oldest);
  }
}

std::shared_ptr<Check> Checks::record(const Array& values, std::int64_t low, std::int64_t high,
                                      decltype(Check::make_error) make_error) {
  // The slot is a result of this call, and so inherits the pending checks of the values.
  const LibraryCall call;
  QueueState& queue = current_queue_state(device_);
  std::shared_ptr<Check> check = open(queue, std::move(make_error));
  const Array& slot = *check->slot;
  const std::array sources{Source{fusion::Input::Kind::View, DType::Int64, &values},
                           Source::of_integer(low), Source::of_integer(high),
                           Source::of_integer(check->serial())};
  try {
    queue.record(
        {.kind = fusion::Node::Kind::Check, .result = DType::Int64}, sources,
        {slot.storage(), broadcast(slot.layout(), values.shape()), slot.dtype(), slot.offset()});
  } catch (const std::exception&) {
    check->recorded = true;
    throw;
  }
  check->recorded = true;
  return check;
}

bool Checks::known_within(const Array& values, std::int64_t low, std::int64_t high) {
  Storage& storage = *values.storage();
  const std::int64_t count = storage.bytes / itemsize(values.dtype());
  std::shared_ptr<const IndexRange> range;
  {
    const DeviceLock lock(device_);
    if (storage.memory == nullptr || !can_cache_reads(storage)) return false;
    if (cached_read<ReadCache>(storage) == nullptr) {
      auto fresh = std::make_shared<IndexRange>();
      fresh->version = storage.version;
      fresh->dtype = values.dtype();
      storage.read_cache = std::move(fresh);
    }
    const auto* known = cached_read<IndexRange>(storage);
    if (known == nullptr || known->dtype != values.dtype()) return false;
    if (const Check* whole = known->whole.get()) {
      if (!whole->settled || whole->failure) return false;
      if (low <= known->low && known->high <= high) return true;
    }
    known->elements_checked += values.size() + kElementsPerCheck;
    if (++known->checks < kLeastChecks || known->elements_checked < count) return false;
    known->checks = 0;
    known->elements_checked = 0;
    range = std::static_pointer_cast<const IndexRange>(storage.read_cache);
  }
  const std::shared_ptr<Check> whole =
      record({values.storage(), Layout::c_order({count}), values.dtype()}, low, high, {});
  const DeviceLock lock(device_);
  std::tie(range->low, range->high, range->whole) = std::tuple(low, high, whole);
  return false;
}

SharedChecks Checks::begin(const Array& values, std::int64_t low, std::int64_t high,
                           ErrorMaker make_error) {
  if (known_within(values, low, high)) return nullptr;
  const auto read = [make_error = std::move(make_error)](const std::int64_t* slot) {
    return make_error(slot[kSlotValue]);
  };
  return std::make_shared<const SharedChecks::element_type>(1, record(values, low, high, read));
}

SharedChecks Checks::begin_or_raise(const Array& values, std::int64_t low, std::int64_t high,
                                    ErrorMaker make_error) {
  SharedChecks pending_checks = begin(values, low, high, std::move(make_error));
  if (!LibraryCall::has_uploaded() || !values.storage()->is_result() || call_is_held())
    return pending_checks;
  resolve_checks(pending_checks, nullptr);
  return nullptr;
}

void Checks::settle() {
  if (all_settled()) return;
  std::vector<std::shared_ptr<Check>> ended;
  std::int64_t first = INT64_MAX;
  std::int64_t last = 0;
  {
    const DeviceLock lock(device_);
    const device::Channel* busy = nullptr;
    for (const std::shared_ptr<Check>& check : unsettled_) {
      const Storage& slot = *check->slot->storage();
      const device::Mark& writer = slot.uses.writer();
      if (!check->is_recorded() || device_.writing_queue(slot) != nullptr) continue;
      // Once a channel is found busy, its later tasks need no query to the driver.
      if (writer.passed() || (writer.channel != busy && writer.channel->reached(writer.tick))) {
        ended.push_back(check);
        first = std::min(first, check->slot->offset());
        last = std::max(last, check->slot->offset());
      } else {
        busy = writer.channel;
      }
    }
  }
  if (ended.empty()) return;
  const std::vector<std::int64_t> copy = slots_->host_reaches()
                                             ? std::vector<std::int64_t>()
                                             : download(slots_, first, last + kSlotBytes - first);

  const DeviceLock lock(device_);
  for (const std::shared_ptr<Check>& check : ended) {
    if (check->settled) continue;
    conclude(check, copy.empty() ? slot_address(*check)
                                 : copy.data() + (check->slot->offset() - first) / 8);
  }
  std::erase_if(unsettled_, [](const auto& check) { return check->settled.load(); });
  unsettled_count_ = unsettled_.size();
}

void Checks::conclude(const std::shared_ptr<Check>& check, const std::int64_t* slot) {
  Storage& storage = *check->slot->storage();
  const SharedChecks earlier = std::exchange(storage.pending_checks, nullptr);
  storage.store_checks = nullptr;
  // A failure that kept the check's kernel from running is reported separately.
  check->failure = storage.failure ? storage.failure : storage.uses.writer().failure();
  bool news = false;
  const bool shows = !check->failure && shows_failure(*check, slot);
  if (shows) {
    check->failure = check->make_error ? check->make_error(slot) : std::make_exception_ptr(0);
    // If an earlier failed check spoiled the values, only that one is reported.
    news = check->make_error && !(earlier && std::ranges::any_of(*earlier, &Check::failed));
  }
  if (check->failure && !news) check->raised_at = check->number;
  check->settled = true;
  if (news) add_unraised(check);
  shows ? free_slots_.push_front({check->slot->offset(), check->slot->storage()})
        : free_slots_.push_back({check->slot->offset()});
}

void Checks::wait_for(Check& check) {
  while (true) {
    device_.finish_writes(*check.slot->storage());
    settle();
    if (check.settled) return;
    // Another thread has opened the check, and is about to record it.
    std::this_thread::yield();
  }
}

void Checks::wait_for_all() {
  if (all_settled()) return;
  const std::vector<std::shared_ptr<Check>> open = [&] {
    const DeviceLock lock(device_);
    return unsettled_;
  }();
  for (const std::shared_ptr<Check>& check : open) {
    if (!check->settled) wait_for(*check);
  }
}

void report_at_exit() {
  if (reported.exchange(true)) return;
  const BlockingRegion blocking;
  std::vector<std::future<void>> waits;
  for (DeviceState* device : known_devices()) {
    if (device->checks().all_settled()) continue;
    // The work may never end, so a detached thread waits for it, and the exit can give up.
    const auto wait =
        std::make_shared<std::packaged_task<void()>>([device] { device->checks().wait_for_all(); });
    std::future<void> done = wait->get_future();
    if (device::start_thread("striate-exit", [wait] { (*wait)(); }))
      waits.push_back(std::move(done));
  }
  const auto deadline = std::chrono::steady_clock::now() + kPatienceAtExit;
  for (const std::future<void>& done : waits) done.wait_until(deadline);
  std::fputs(describe_unraised().c_str(), stderr);
}

}  // namespace striate::runtime
