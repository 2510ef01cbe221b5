#include "runtime/checks.h"

#include <utility>

#include "runtime/scopes.h"
#include "runtime/transfer.h"

namespace striate::runtime {
namespace {

/// A thread that gets this many checks ahead of the device waits for it.
constexpr std::int64_t kSlots = 512;
constexpr std::int64_t kSlotBytes = 16;
/// Settling this often keeps the lists of doubts short.
constexpr std::int64_t kSettleEvery = 32;

/// Unsettled checks and unreported failures, over all engines.
std::atomic<int> outstanding = 0;

Source constant(std::int64_t value) {
  return {fusion::Input::Kind::Constant,
          DType::Int64,
          nullptr,
          {to_constant(value, DType::Int64), DType::Int64}};
}

std::vector<std::byte> download(const Array& slots) {
  const Uninterruptible uninterruptible;
  std::vector<std::byte> copy(slots.nbytes());
  const Queue queue(slots.device());
  const Place from{slots.storage(), 0, slots.nbytes(), {}, {}};
  const Place to{nullptr, reinterpret_cast<std::int64_t>(copy.data()), slots.nbytes(), {}, {}};
  mark_of(copy_rows(queue.lane(), to, from, {slots.nbytes()})).wait();
  return copy;
}

}  // namespace

std::shared_ptr<Check> Checks::open(Complaint complaint) {
  const bool pinned = engine_.backend().info().has("host_memory");
  while (true) {
    std::shared_ptr<Check> oldest;
    {
      const EngineLock lock(engine_);
      if (!slots_) {
        auto storage = std::make_shared<Storage>(engine_, kSlots * kSlotBytes,
                                                 pinned ? MemoryKind::Host : MemoryKind::Device);
        engine_.provide_memory(*storage, nullptr);
        slots_.emplace(storage, Layout::c_order({storage->bytes}), DType::UInt8);
        for (std::int64_t slot = 0; slot < kSlots; ++slot)
          free_offsets_.push_back(slot * kSlotBytes);
      }
      if (!free_offsets_.empty()) {
        const Storage& all = *slots_->storage();
        auto own = std::make_shared<Storage>(engine_, all.bytes, all.kind);
        own->memory = all.memory;
        const Array slot(std::move(own), Layout::c_order({}), DType::Int64, free_offsets_.back());
        free_offsets_.pop_back();
        ++outstanding;
        return unsettled_.emplace_back(new Check{++checks_begun, slot, std::move(complaint)});
      }
      oldest = unsettled_.front();
    }
    engine_.wait_for(*oldest->slot.storage());
    settle();
    std::this_thread::yield();
  }
}

Doubts Checks::begin(const Array& values, std::int64_t low, std::int64_t high,
                     Complaint complaint) {
  Lane& lane = current_lane(engine_);
  if (checks_begun % kSettleEvery == 0) settle();
  const std::shared_ptr<Check> check = open(std::move(complaint));
  const Array& slot = check->slot;
  const std::array sources{Source{fusion::Input::Kind::View, DType::Int64, &values}, constant(low),
                           constant(high), constant(check->serial())};
  try {
    lane.record(
        {.kind = fusion::Node::Kind::Check, .result = DType::Int64}, sources,
        {slot.storage(), broadcast(slot.layout(), values.shape()), slot.dtype(), slot.offset()});
  } catch (const std::exception&) {
    check->recorded = true;
    throw;
  }
  check->recorded = true;
  return std::make_shared<const std::vector<std::shared_ptr<Check>>>(1, check);
}

void Checks::settle() {
  std::vector<std::shared_ptr<Check>> ended;
  {
    const EngineLock lock(engine_);
    const device::Channel* busy = nullptr;
    for (const std::shared_ptr<Check>& check : unsettled_) {
      const Storage& slot = *check->slot.storage();
      const device::Mark& writer = slot.uses.writer();
      if (!check->recorded || slot.tapes > 0) continue;
      // One question to the driver covers the later tasks of that channel.
      if (writer.passed() || (writer.channel != busy && slot.uses.reached())) {
        ended.push_back(check);
      } else {
        busy = writer.channel;
      }
    }
  }
  if (ended.empty()) return;
  const Storage& all = *slots_->storage();
  const std::vector<std::byte> copy =
      all.host_reaches() ? std::vector<std::byte>() : download(*slots_);
  const auto* memory = copy.empty() ? static_cast<const std::byte*>(all.memory) : copy.data();

  const EngineLock lock(engine_);
  forget_thrown();
  for (const std::shared_ptr<Check>& check : ended) {
    if (check->settled) continue;
    const auto* words = reinterpret_cast<const std::int64_t*>(memory + check->slot.offset());
    if (words[1] == check->serial()) check->failure = check->complaint(words[0]);
    // A check of a result that has failed already has nothing to add.
    const Doubts earlier = std::exchange(check->slot.storage()->doubts, nullptr);
    const bool follows = earlier && std::ranges::any_of(*earlier, [](const auto& other) {
                           return other->settled && other->failure;
                         });
    const bool first = std::ranges::count(unreported_, check->author, &Check::author) == 0;
    if (check->failure && !follows && first) {
      unreported_.push_back(check);
    } else {
      --outstanding;
    }
    check->settled = true;
    free_offsets_.push_back(check->slot.offset());
  }
  std::erase_if(unsettled_, [](const auto& check) { return check->settled.load(); });
}

void Checks::forget_thrown() {
  outstanding -= static_cast<int>(
      std::erase_if(unreported_, [](const auto& check) { return check->thrown.load(); }));
}

std::exception_ptr Checks::take_failure(const std::function<bool(const Check&)>& test) {
  const EngineLock lock(engine_);
  forget_thrown();
  const auto found =
      std::ranges::find_if(unreported_, [&](const auto& check) { return test(*check); });
  if (found == unreported_.end()) return nullptr;
  std::exception_ptr failure = (*found)->failure;
  unreported_.erase(found);
  --outstanding;
  return failure;
}

void merge_doubts(Storage& written, const Storage& read) {
  const auto& theirs = *read.doubts;
  if (!written.doubts && !theirs.front()->settled && theirs.back()->number <= written.born)
    return doubt(written, read.doubts);
  for (const auto& check : theirs) {
    if (check->number <= written.born || !check->settled || !check->failure) continue;
    check->thrown = true;
    std::rethrow_exception(check->failure);
  }
  std::vector<std::shared_ptr<Check>> merged;
  for (const Doubts& list : {written.doubts, read.doubts}) {
    if (!list) continue;
    const auto middle = std::ssize(merged);
    std::ranges::copy_if(*list, std::back_inserter(merged), [&](const auto& check) {
      return check->number <= written.born && (!check->settled || check->failure);
    });
    std::ranges::inplace_merge(merged, merged.begin() + middle, {}, &Check::number);
  }
  merged.erase(std::unique(merged.begin(), merged.end()), merged.end());
  // The first failure is the one that NumPy would have raised.
  const auto failed = std::ranges::find_if(
      merged, [](const auto& check) { return check->settled && check->failure; });
  if (failed != merged.end()) merged.erase(failed + 1, merged.end());
  doubt(written,
        merged.empty() ? nullptr : std::make_shared<const decltype(merged)>(std::move(merged)));
}

std::vector<std::shared_ptr<Check>> open_doubts(Storage& storage) {
  if (!storage.doubted) return {};
  Doubts doubts;
  {
    const EngineLock lock(*storage.engine);
    doubts = storage.doubts;
  }
  if (!doubts) return {};
  std::vector<std::shared_ptr<Check>> open;
  for (const std::shared_ptr<Check>& check : *doubts) {
    if (!check->settled) {
      open.push_back(check);
    } else if (check->failure) {
      check->thrown = true;
      std::rethrow_exception(check->failure);
    }
  }
  const EngineLock lock(*storage.engine);
  if (open.empty() && storage.doubts == doubts) doubt(storage, nullptr);
  return open;
}

void resolve_doubts(Storage& storage) {
  const std::vector<std::shared_ptr<Check>> open = open_doubts(storage);
  for (const std::shared_ptr<Check>& check : open) {
    if (check->settled) continue;
    check->engine().wait_for(*check->slot.storage());
    check->engine().checks().settle();
  }
  if (!open.empty()) open_doubts(storage);
}

void report_checks(bool any_thread) {
  if (outstanding == 0) return;
  const auto concerns = [&](const Check& check) {
    return any_thread || check.author == std::this_thread::get_id();
  };
  for (Engine* engine : known_engines()) {
    engine->checks().settle();
    if (const std::exception_ptr failure = engine->checks().take_failure(concerns))
      std::rethrow_exception(failure);
  }
}

}  // namespace striate::runtime
