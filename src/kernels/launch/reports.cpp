#include "kernels/launch/reports.h"

#include <fmt/format.h>

#include <bit>
#include <cstdio>
#include <cstring>
#include <map>

#include "core/error.h"
#include "core/interrupt.h"
#include "device/process/threads.h"
#include "runtime/queue/scopes.h"
#include "striate/creation.h"
#include "striate/launch.h"
#include "striate/tracer.h"

namespace striate::trace {
namespace {

using Words = std::span<std::uint32_t>;

/// Guards the registry, and changes to what a child of a fork will read.
std::mutex mutex;
[[maybe_unused]] const int kHeldAcrossFork = device::hold_across_fork<mutex>();

struct Registry {
  std::map<std::vector<Sender>, std::uint64_t> numbers;
  /// The keys of `numbers`, indexed by kernel number.
  std::vector<const std::vector<Sender>*> kernels;
  std::map<runtime::DeviceState*, Reports*> reports;
  std::function<void(const std::string&)> print = [](const std::string& text) {
    std::fwrite(text.data(), 1, text.size(), stdout);
  };
};

Registry& registry() {
  return device::on_first_use([] { return new Registry; });
}

/// Null if a kernel without bounds checks has overwritten the reports.
const Sender* find_sender(std::uint32_t kernel, std::uint32_t sender) {
  const std::lock_guard lock(mutex);
  const auto& kernels = registry().kernels;
  return kernel < kernels.size() && sender < kernels[kernel]->size() ? &(*kernels[kernel])[sender]
                                                                     : nullptr;
}

std::uint64_t take_number(Words& words) {
  const std::uint64_t bits = words[0] | std::uint64_t{words[1]} << 32;
  words = words.subspan(2);
  return bits;
}

std::string float_text(std::uint64_t bits, DType type) {
  return type == DType::Float64
             ? fmt::format("{}", std::bit_cast<double>(bits))
             : fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
}

/// Takes a number from the words, and formats it as Python prints it.
std::string take_text(Words& words, DType dtype) {
  const std::uint64_t bits = take_number(words);
  if (dtype == DType::Bool) return bits != 0 ? "True" : "False";
  if (is_integer(dtype))
    return is_signed(dtype) ? std::to_string(static_cast<std::int64_t>(bits))
                            : std::to_string(bits);
  std::string text = float_text(bits, real_type(dtype));
  if (text == "-nan") text.erase(0, 1);
  if (!is_complex(dtype))
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  const std::string imaginary = float_text(take_number(words), real_type(dtype));
  return fmt::format("({}{}{}j)", text, imaginary.starts_with('-') ? "" : "+", imaginary);
}

void read_prints(Words words, std::string& text) {
  constexpr std::uint32_t capacity = kReportWords - kFirstPrintWord;
  const Words used = words.subspan(kFirstPrintWord, std::min(words[kPrintCursor], capacity));
  for (Words rest = used; rest.size() >= 2;) {
    const Sender* sender = find_sender(rest[0] - 1, rest[1]);
    if (sender == nullptr) break;
    rest = rest.subspan(2);
    for (const auto& piece : sender->pieces) {
      const auto* literal = std::get_if<std::string>(&piece);
      text += literal != nullptr ? *literal : take_text(rest, std::get<DType>(piece));
    }
  }
  if (words[kPrintCursor] > capacity)
    text += "... (kernels printed more than fits between two waits)\n";
  std::fill(used.begin(), used.end(), 0);
  words[kPrintCursor] = 0;
}

Array allocate_reports(runtime::DeviceState& device) {
  const MemoryKind kind = kind_for_reports(device);
  const runtime::QueueStateScope scope(device.default_queue());
  Array words =
      empty({kReportWords}, {.dtype = DType::UInt32, .device = Device(device), .memory = kind});
  if (kind == MemoryKind::Host) {
    std::fill_n(static_cast<std::uint32_t*>(words.storage()->memory), kReportWords, 0);
  } else {
    Device(device).default_queue().memcpy(words, std::vector<std::uint32_t>(kReportWords));
  }
  return words;
}

}  // namespace

std::exception_ptr read_fault(std::uint64_t kernel, const std::int64_t* slot) {
  std::array<std::uint32_t, 2 * runtime::kSlotWords> words{};
  std::memcpy(words.data(), slot, sizeof words);
  const Sender* sender = find_sender(kernel, words[kFaultSender]);
  if (sender == nullptr)
    return std::make_exception_ptr(DeviceError("a kernel has written outside its arrays"));
  const std::string message = fmt::format("{}: {}", sender->place, sender->text);
  if (sender->kind == Sender::Kind::Assertion)
    return std::make_exception_ptr(AssertionError(message));
  if (sender->kind == Sender::Kind::Value) return std::make_exception_ptr(ValueError(message));
  if (sender->kind == Sender::Kind::Raised)
    return std::make_exception_ptr(Raised(message, sender->axis));
  if (sender->kind == Sender::Kind::IndexArray) return std::make_exception_ptr(IndexError(message));
  Words numbers = std::span(words).subspan(kFaultNumbers);
  const auto index = static_cast<std::int64_t>(take_number(numbers));
  Shape shape;
  for (int axis = 0; axis < sender->ndim; ++axis)
    shape.push_back(static_cast<std::int64_t>(take_number(numbers)));
  return std::make_exception_ptr(
      IndexError(fmt::format("{}: index {} is out of bounds for axis {} of {}, which has shape {}",
                             sender->place, index, sender->axis, sender->text, to_string(shape))));
}

std::uint64_t register_senders(std::vector<Sender> senders) {
  const std::lock_guard lock(mutex);
  Registry& known = registry();
  const auto [entry, added] = known.numbers.try_emplace(std::move(senders), known.kernels.size());
  if (added) known.kernels.push_back(&entry->first);
  return entry->second;
}

Reports::Reports(runtime::DeviceState& device) : words_(allocate_reports(device)) {}

Reports& Reports::of(runtime::DeviceState& device) {
  Registry& known = registry();
  std::unique_lock lock(mutex);
  if (const auto found = known.reports.find(&device); found != known.reports.end())
    return *found->second;
  lock.unlock();
  std::unique_ptr<Reports> fresh(new Reports(device));
  runtime::set_wait_observer(collect_all);
  lock.lock();
  const auto [entry, added] = known.reports.try_emplace(&device, fresh.get());
  if (added) std::ignore = fresh.release();
  lock.unlock();
  return *entry->second;
}

Event Reports::watch(const std::function<Event()>& launch) {
  const BlockingRegion blocking;
  const Uninterruptible uninterruptible;
  const std::lock_guard lock(mutex_);
  Event event = launch();
  const device::Mark end = runtime::mark_of(event);
  const std::lock_guard whole(mutex);
  launches_.read(end);
  unread_ = true;
  return event;
}

void Reports::collect_all() {
  // Reading the reports of some devices takes a copy, whose wait would call this function again.
  thread_local bool collecting = false;
  if (collecting) return;
  std::vector<Reports*> unread;
  std::function<void(const std::string&)> print;
  {
    const std::lock_guard lock(mutex);
    for (const auto& [device, reports] : registry().reports) {
      if (reports->unread_) unread.push_back(reports);
    }
    if (unread.empty()) return;
    print = registry().print;
  }
  for (Reports* reports : unread) {
    std::string text;
    collecting = true;
    try {
      text = reports->collect();
    } catch (const std::exception&) {
      collecting = false;
      throw;
    }
    collecting = false;
    if (!text.empty()) print(text);
  }
}

std::string Reports::collect() {
  const BlockingRegion blocking;
  const Uninterruptible uninterruptible;
  const std::lock_guard lock(mutex_);
  std::string text;
  if (!launches_.reached()) return text;
  unread_ = false;
  if (!needs_copy()) {
    read_prints({static_cast<std::uint32_t*>(storage().memory), kReportWords}, text);
    return text;
  }
  const Queue queue(words_.device());
  std::vector<std::uint32_t> copy(kFirstPrintWord);
  queue.memcpy(copy, Memory(words_), {.nbytes = sizeof(std::uint32_t) * kFirstPrintWord});
  if (copy[kPrintCursor] == 0) return text;
  copy.resize(kReportWords);
  queue.memcpy(copy, Memory(words_));
  read_prints(copy, text);
  queue.memcpy(Memory(words_), copy);
  return text;
}

}  // namespace striate::trace

void striate::set_print_handler(std::function<void(const std::string&)> handler) {
  const std::lock_guard lock(trace::mutex);
  trace::registry().print.swap(handler);
}
