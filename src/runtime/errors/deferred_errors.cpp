#include "runtime/errors/deferred_errors.h"

#include <fmt/format.h>

#include <deque>

#include "runtime/devices/device_state.h"

namespace striate::runtime {
namespace {

using List = std::vector<std::shared_ptr<Check>>;

/// For each thread, the ledger keeps this many failures and the latest one for waits to raise. It
/// keeps as many excused ones to print at exit. The others are only counted.
constexpr int kMostUnraised = 8;
constexpr std::size_t kMostExcuses = 64;

/// Guards the ledger. Its holder takes no other lock.
std::mutex mutex;
[[maybe_unused]] const int kHeldAcrossFork = device::hold_across_fork<mutex>();

/// The number of the newest check when a failure was last raised.
std::atomic<std::int64_t> last_raised_at = 0;

struct Ledger {
  struct Entry {
    std::shared_ptr<Check> check;
    /// Whether waits skip this failure, because an `Excuse` covers it.
    bool excused;
  };
  /// The checks that a thread began between a failed check and the raising of its error.
  struct Excuse {
    bool covers(const Check& check) const {
      return check.author == thread && first <= check.number && check.number <= last;
    }

    std::thread::id thread;
    std::int64_t first, last;
  };

  void add(const std::shared_ptr<Check>& check) {
    const bool excused =
        std::ranges::any_of(excuses, [&](const Excuse& excuse) { return excuse.covers(*check); });
    std::array<int, 2> counts{};
    std::erase_if(entries, [&](const Entry& entry) {
      const bool drops = entry.check->author == check->author &&
                         ++counts[entry.excused ? 1 : 0] > kMostUnraised &&
                         (entry.excused || !excused);
      // Host errors are not counted: the ledger could not tell if one were raised later.
      if (drops && entry.check->slot) ++unlisted;
      return drops;
    });
    const auto number = [](const Entry& entry) { return entry.check->number; };
    entries.insert(std::ranges::upper_bound(entries, check->number, {}, number), {check, excused});
  }

  void mark_raised(Check& check) {
    if (check.raised_at != 0) return;
    last_raised_at = check.raised_at = checks_begun.load();
    if (excuses.size() == kMostExcuses) excuses.pop_front();
    const Excuse excuse = excuses.emplace_back(Excuse{check.author, check.number, check.raised_at});
    for (Entry& entry : entries) entry.excused |= excuse.covers(*entry.check);
    const auto is_it = [&](const Entry& entry) { return entry.check.get() == &check; };
    if (std::erase_if(entries, is_it) == 0 && check.slot) --unlisted;
  }

  std::shared_ptr<Check> find(const std::function<bool(const Entry&)>& test) const {
    const auto found = std::ranges::find_if(entries, test);
    return found != entries.end() ? found->check : nullptr;
  }
  std::shared_ptr<Check> find(const std::exception_ptr& failure) const {
    return find([&](const Entry& entry) { return entry.check->failure == failure; });
  }

  /// Oldest first.
  std::vector<Entry> entries;
  std::int64_t unlisted = 0;
  std::deque<Excuse> excuses;
};

/// Needs the lock.
Ledger& ledger() {
  return device::on_first_use([] { return new Ledger; });
}

[[noreturn]] void raise(Check& check) {
  std::unique_lock lock(mutex);
  ledger().mark_raised(check);
  // A host error may be shared by several checks, such as those whose kernels it stopped.
  if (const std::shared_ptr<Check> twin = ledger().find(check.failure)) ledger().mark_raised(*twin);
  lock.unlock();
  std::rethrow_exception(check.failure);
}

std::span<const std::shared_ptr<Check>> checks_of(const SharedChecks& list) {
  if (list == nullptr) return {};
  return *list;
}

/// Visits, in order, the checks that can still matter. Nothing after the first failure does, as
/// NumPy would have stopped there. A store check whose error has been raised is skipped, with all
/// that began before the raise.
template <class Visit>
void for_each_relevant(std::span<const std::shared_ptr<Check>> checks, bool are_store_checks,
                       const Visit& visit) {
  std::int64_t forgiven = 0;
  for (const std::shared_ptr<Check>& check : checks) {
    if (check->number <= forgiven) continue;
    if (!check->settled) {
      visit(check);
    } else if (check->failure && are_store_checks && check->raised_at != 0) {
      forgiven = check->raised_at;
    } else if (check->failure) {
      return visit(check);
    }
  }
}

SharedChecks relevant(std::span<const std::shared_ptr<Check>> checks, bool are_store_checks) {
  List kept;
  kept.reserve(checks.size());
  for_each_relevant(checks, are_store_checks, [&](const auto& check) { kept.push_back(check); });
  return kept.empty() ? nullptr : std::make_shared<const List>(std::move(kept));
}

void shed(SharedChecks& list, bool are_store_checks) {
  if (std::ranges::any_of(checks_of(list), [](const auto& check) { return check->settled.load(); }))
    list = relevant(*list, are_store_checks);
}

/// Applies raised store checks before a merge, since each cancels only the checks in its own list.
SharedChecks without_raised(const SharedChecks& store_checks) {
  if (store_checks == nullptr || store_checks->front()->number > last_raised_at)
    return store_checks;
  const auto raised = [](const auto& check) { return check->raised_at != 0; };
  return std::ranges::any_of(*store_checks, raised) ? relevant(*store_checks, true) : store_checks;
}

void merge(SharedChecks& list, const SharedChecks& given, bool are_store_checks) {
  if (given == nullptr || given == list) return;
  if (are_store_checks) list = without_raised(list);
  const SharedChecks added = are_store_checks ? without_raised(given) : given;
  if (added == nullptr) return;
  const auto includes = [](const SharedChecks& whole, const SharedChecks& part) {
    return checks_of(whole).size() >= checks_of(part).size() &&
           std::ranges::includes(checks_of(whole), checks_of(part), {}, &Check::number,
                                 &Check::number);
  };
  const bool newer = list == nullptr || list->back()->number < added->back()->number;
  if (newer ? includes(added, list) : includes(list, added)) {
    if (newer) list = added;
  } else {
    List both;
    both.reserve(list->size() + added->size());
    std::ranges::set_union(*list, *added, std::back_inserter(both), {}, &Check::number,
                           &Check::number);
    list = std::make_shared<const List>(std::move(both));
  }
  // Older checks settle first, unless they are another device's, so two samples are enough.
  if (list->front()->settled || (*list)[list->size() / 2]->settled) shed(list, are_store_checks);
}

void update_flags(Storage& storage) {
  storage.has_checks.store(storage.pending_checks || storage.store_checks,
                           std::memory_order_release);
  storage.has_pending_checks.store(storage.pending_checks != nullptr, std::memory_order_release);
}

/// Whether the check is known to have passed, or its slot shows that with no call to a driver.
bool has_passed(const Check& check, const DeviceState& locked) {
  if (check.settled) return !check.failure;
  const Storage& slot = *check.slot->storage();
  const device::Mark& writer = slot.uses.writer();
  return slot.device == &locked && slot.host_reaches() && check.is_recorded() && slot.tapes == 0 &&
         writer.passed() && !slot.failure && !writer.failure() &&
         !shows_failure(check, slot_address(check));
}

void wait_for_checks(const SharedChecks& list) {
  const auto checks = checks_of(list);
  // One wait for the newest usually covers the others.
  for (auto check = checks.rbegin(); check != checks.rend(); ++check) {
    if (!(*check)->settled) (*check)->queue->device().checks().wait_for(**check);
  }
}

Check* first_failure(const SharedChecks& list, bool are_store_checks) {
  Check* first = nullptr;
  for_each_relevant(checks_of(list), are_store_checks, [&](const auto& check) {
    if (first == nullptr && check->failed()) first = check.get();
  });
  return first;
}

std::string message_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace

void add_unraised(const std::shared_ptr<Check>& check) {
  const std::lock_guard lock(mutex);
  if (check->raised_at == 0) ledger().add(check);
}

std::shared_ptr<Check> add_unraised(const QueueState& queue, const std::exception_ptr& failure) {
  const std::lock_guard lock(mutex);
  if (std::shared_ptr<Check> known = ledger().find(failure)) return known;
  std::shared_ptr<Check> check(new Check{.queue = &queue, .settled = true, .failure = failure});
  ledger().add(check);
  return check;
}

void acknowledge(const std::exception_ptr& failure) {
  const std::lock_guard lock(mutex);
  if (const std::shared_ptr<Check> check = ledger().find(failure)) ledger().mark_raised(*check);
}

void raise_unraised(const std::function<bool(const Check&)>& test) {
  std::unique_lock lock(mutex);
  if (ledger().entries.empty()) return;
  const std::shared_ptr<Check> check = ledger().find(
      [&](const Ledger::Entry& entry) { return !entry.excused && test(*entry.check); });
  lock.unlock();
  if (check) raise(*check);
}

std::string describe_unraised() {
  const std::vector<DeviceState*> devices = known_devices();
  std::unique_lock lock(mutex);
  const std::vector<Ledger::Entry> entries = std::exchange(ledger().entries, {});
  std::int64_t unnamed = device::fork_depth() == 0 ? std::exchange(ledger().unlisted, 0) : 0;
  lock.unlock();
  std::string text;
  for (const Ledger::Entry& entry : entries) {
    // What a child inherits, a GPU included, is its parent's business.
    if (entry.check->fork_depth != device::fork_depth() ||
        std::ranges::count(devices, &entry.check->queue->device()) == 0)
      continue;
    const std::string line =
        fmt::format("striate: this error was never raised: {}\n", message_of(entry.check->failure));
    if (text.find(line) == std::string::npos) {
      text += line;
    } else {
      ++unnamed;
    }
  }
  return unnamed > 0 ? fmt::format("{}striate: {} later errors were never raised\n", text, unnamed)
                     : text;
}

void set_pending_checks(Storage& result, SharedChecks pending_checks) {
  result.pending_checks = std::move(pending_checks);
  update_flags(result);
}

void tie(Storage& written, bool is_result, const std::shared_ptr<Check>& check) {
  merge(is_result ? written.pending_checks : written.store_checks,
        std::make_shared<const List>(1, check), !is_result);
  update_flags(written);
}

void inherit_pending_checks(Storage& written, bool is_result, const Storage& read) {
  if (&written == &read) return;
  merge(is_result ? written.pending_checks : written.store_checks, read.pending_checks, !is_result);
  inherit_store_checks(written, read);
}

void inherit_store_checks(Storage& written, const Storage& read) {
  merge(written.store_checks, read.store_checks, true);
  update_flags(written);
}

void collect_checks(SharedChecks& pending_checks, SharedChecks& store_checks,
                    const Storage& storage) {
  merge(pending_checks, storage.pending_checks, false);
  merge(store_checks, storage.store_checks, true);
}

void demote_to_store_checks(Storage& result) {
  merge(result.store_checks, result.pending_checks, true);
  set_pending_checks(result, nullptr);
}

bool drop_settled_checks(Storage& storage) {
  for (SharedChecks* list : {&storage.pending_checks, &storage.store_checks}) {
    shed(*list, list == &storage.store_checks);
    if (std::ranges::all_of(checks_of(*list),
                            [&](const auto& check) { return has_passed(*check, *storage.device); }))
      *list = nullptr;
  }
  update_flags(storage);
  return !storage.has_checks;
}

List unsettled_checks(Storage& storage) {
  if (!storage.has_pending_checks) return {};
  const DeviceLock lock(*storage.device);
  drop_settled_checks(storage);
  return storage.pending_checks ? *storage.pending_checks : List();
}

void resolve_checks(const SharedChecks& pending_checks, const SharedChecks& store_checks) {
  wait_for_checks(pending_checks);
  wait_for_checks(store_checks);
  Check* const invalid = first_failure(pending_checks, false);
  Check* const skipped = first_failure(store_checks, true);
  if (skipped != nullptr && (invalid == nullptr || skipped->number < invalid->number))
    raise(*skipped);
  if (invalid != nullptr) raise(*invalid);
}

void resolve_checks(Storage& storage) {
  if (!storage.has_checks) return;
  SharedChecks pending_checks;
  SharedChecks store_checks;
  {
    const DeviceLock lock(*storage.device);
    if (drop_settled_checks(storage)) return;
    pending_checks = storage.pending_checks;
    store_checks = storage.store_checks;
  }
  resolve_checks(pending_checks, store_checks);
}

}  // namespace striate::runtime
