#include "bindings/loops/word_stream.h"

#include <algorithm>
#include <cstring>

#include "bindings/interop/owner.h"
#include "core/blocking.h"
#include "core/error.h"

// Nothing here runs Python's bytecode, so no handler of a signal can come between two steps.
namespace striate::python {
namespace {

constexpr std::int64_t kFirstBlock = 64;
constexpr std::int64_t kLongestBlock = 1 << 16;
/// NumPy's `mt19937_state`: 624 words and a position. Its `state` property takes 40 µs to copy
/// them.
constexpr std::size_t kTwisterBytes = 625 * sizeof(std::uint32_t);

nb::object pythons(const char* method) {
  return nb::module_::import_("_random").attr("Random").attr(method);
}

/// Holds the lock of one of NumPy's generators. The GIL guards Python's.
class Locked {
 public:
  Locked(nb::handle source, bool is_numpys) {
    if (!is_numpys) return;
    nb::object lock = source.attr("lock");
    lock.attr("acquire")();
    lock_ = std::move(lock);
  }
  ~Locked() {
    if (!lock_) return;
    const nb::error_scope keep_error;
    Py_XDECREF(PyObject_CallMethod(lock_.ptr(), "release", nullptr));
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

 private:
  nb::object lock_;
};

bool are_equal(nb::handle a, nb::handle b) {
  if (nb::isinstance<nb::dict>(a)) {
    return std::ranges::all_of(nb::list(a),
                               [&](nb::handle key) { return are_equal(a[key], b[key]); });
  }
  return nb::hasattr(a, "tobytes") ? a.attr("tobytes")().equal(b.attr("tobytes")()) : a.equal(b);
}

WordStream& stream_of(void* state) { return *static_cast<WordStream*>(state); }

}  // namespace

WordStream::WordStream(nb::handle source)
    : source_(source),
      own_{this, [](void* self) { return stream_of(self).next_uint64(); },
           [](void* self) { return stream_of(self).next_uint32(); },
           [](void* self) { return stream_of(self).next_double(); },
           [](void* self) { return stream_of(self).next_word(); }} {
  if (!nb::hasattr(source, "capsule")) return;
  real_ = static_cast<BitGenerator*>(
      PyCapsule_GetPointer(source.attr("capsule").ptr(), "BitGenerator"));
  if (real_ == nullptr) throw nb::python_error();
  is_twister_ = source.type().is(nb::module_::import_("numpy.random").attr("MT19937"));
  const Locked locked(source, true);
  open();
}

void WordStream::open() {
  taken_ = latest_.position = 0;
  marked_ = now_ = first_ = {};
  if (is_twister_) return;
  // The half now belongs to this stream alone.
  const nb::object found = state();
  marked_ = now_ = first_ = {0, nb::cast<int>(found["has_uint32"]) != 0,
                             nb::cast<std::uint32_t>(found["uinteger"])};
  if (!first_.has_half) return;
  found["has_uint32"] = 0;
  set_state(found);
  first_.has_half = false;
}

nb::object WordStream::state() const {
  if (real_ == nullptr) return pythons("getstate")(source_);
  if (is_twister_) return nb::bytes(real_->state, kTwisterBytes);
  return source_.attr("state");
}

void WordStream::set_state(nb::handle state) const {
  if (real_ == nullptr) {
    pythons("setstate")(source_, state);
  } else if (is_twister_) {
    std::memcpy(real_->state, PyBytes_AS_STRING(state.ptr()), kTwisterBytes);
  } else {
    source_.attr("state") = state;
  }
}

void WordStream::take(std::int64_t count) {
  block_.resize(count);
  if (real_ != nullptr) {
    for (std::uint64_t& word : block_) word = real_->next_raw(real_->state);
    return;
  }
  // The first word is the least significant.
  const nb::object bytes =
      pythons("getrandbits")(source_, 32 * count).attr("to_bytes")(4 * count, "little");
  const auto* words = reinterpret_cast<const std::uint32_t*>(PyBytes_AS_STRING(bytes.ptr()));
  std::copy_n(words, count, block_.begin());
}

void WordStream::refill() {
  const GilScope gil;
  if (!gil) throw Error("Python is exiting");
  const Locked locked(source_, real_ != nullptr);
  if (latest_.position <= marked_.position) early_ = latest_;
  latest_ = {taken_, state()};
  const std::int64_t count = std::clamp(taken_, kFirstBlock, kLongestBlock);
  take(count);
  taken_ += count;
}

std::uint64_t WordStream::next_word() noexcept {
  if (now_.position >= taken_) [[unlikely]] {
    try {
      if (!error_) refill();
    } catch (const std::exception&) {
      error_ = std::current_exception();
    }
    // NumPy's functions cannot be unwound, and they loop until they get words that suit them.
    if (error_) return (++now_.position * 0x9E3779B97F4A7C15) >> (is_twister_ ? 32 : 0);
  }
  return block_.end()[now_.position++ - taken_];
}

std::uint32_t WordStream::next_uint32() noexcept {
  if (is_twister_) return static_cast<std::uint32_t>(next_word());
  if (std::exchange(now_.has_half, false)) return now_.half;
  const std::uint64_t word = next_word();
  now_.has_half = true;
  now_.half = static_cast<std::uint32_t>(word >> 32);
  return static_cast<std::uint32_t>(word);
}

std::uint64_t WordStream::next_uint64() noexcept {
  const std::uint64_t word = next_word();
  return is_twister_ ? word << 32 | next_word() : word;
}

double WordStream::next_double() noexcept {
  const std::uint64_t word = next_word();
  const std::uint64_t bits = is_twister_ ? (word >> 5) << 26 | next_word() >> 6 : word >> 11;
  return static_cast<double>(static_cast<std::int64_t>(bits)) * 0x1p-53;
}

void WordStream::lend(const std::function<void(BitGenerator&)>& work) {
  if (real_ == nullptr || now_ != marked_) return work(own_);
  const GilScope gil;
  if (!gil) throw Error("Python is exiting");
  const Locked locked(source_, true);
  close(now_);
  // There is no going back over another thread's numbers.
  if (!std::exchange(was_lent_, true) || !are_equal(state(), after_loans_)) before_loans_ = state();
  {
    const BlockingRegion without_gil;
    work(*real_);
  }
  after_loans_ = state();
  open();
}

void WordStream::finish(bool rewinds) {
  if (error_) return;
  const Locked locked(source_, real_ != nullptr);
  close(rewinds ? marked_ : now_);
  if (rewinds && was_lent_ && are_equal(state(), after_loans_)) set_state(before_loans_);
}

void WordStream::close(const Cursor& end) {
  if (end.position < taken_) {
    const auto skip = [&](std::int64_t count) {
      for (; count > 0; count -= kLongestBlock) take(std::min(count, kLongestBlock));
      return state();
    };
    const nb::object found = state();
    const Snapshot& start = latest_.position <= end.position ? latest_ : early_;
    set_state(start.state);
    const nb::object wanted = skip(end.position - start.position);
    // If another thread has drawn meanwhile, going back would repeat its numbers.
    set_state(are_equal(skip(taken_ - end.position), found) ? wanted : found);
  }
  if (end.has_half == first_.has_half && end.half == first_.half) return;
  const nb::object last = state();
  last["has_uint32"] = end.has_half ? 1 : 0;
  last["uinteger"] = end.half;
  set_state(last);
}

}  // namespace striate::python
