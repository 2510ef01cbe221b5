#pragma once

#include <exception>
#include <functional>
#include <vector>

#include "bindings/module.h"

namespace striate::python {

/// NumPy's `bitgen_t`.
struct BitGenerator {
  void* state;
  std::uint64_t (*next_uint64)(void*);
  std::uint32_t (*next_uint32)(void*);
  double (*next_double)(void*);
  std::uint64_t (*next_raw)(void*);
};

/// The raw output of one of NumPy's bit generators, or of a `random.Random`.
///
/// It takes blocks of words from the real generator, so that no other thread gets the same ones,
/// and in the end gives back those that were not used. Making and destroying it need the GIL.
class WordStream {
 public:
  explicit WordStream(nb::handle source);
  WordStream(const WordStream&) = delete;
  WordStream& operator=(const WordStream&) = delete;

  nb::handle source() const { return source_; }
  BitGenerator& bits() { return own_; }
  /// Throws if there were no more words to be had. The numbers since then mean nothing.
  void check() const {
    if (error_) std::rethrow_exception(error_);
  }

  /// Runs work that draws many numbers. If it can, it lends it the real generator, which is
  /// quicker.
  void lend(const std::function<void(BitGenerator&)>& work);

  void mark() {
    marked_ = now_;
    was_lent_ = false;
  }
  /// Needs the GIL.
  void finish(bool rewinds);

 private:
  struct Cursor {
    std::int64_t position = 0;
    /// A generator of 64 bits keeps the half of a word that it has not given out.
    bool has_half = false;
    std::uint32_t half = 0;

    bool operator==(const Cursor&) const = default;
  };
  struct Snapshot {
    std::int64_t position = 0;
    nb::object state = {};
  };

  std::uint64_t next_word() noexcept;
  std::uint32_t next_uint32() noexcept;
  std::uint64_t next_uint64() noexcept;
  double next_double() noexcept;
  // These two need the lock.
  /// Starts to count from the generator's present state.
  void open();
  /// Leaves the generator as it would be at this cursor.
  void close(const Cursor& end);
  void refill();
  void take(std::int64_t count);
  nb::object state() const;
  void set_state(nb::handle state) const;

  nb::handle source_;
  /// Null for Python's generator.
  BitGenerator* real_ = nullptr;
  /// Whether it is a Mersenne Twister, whose words have 32 bits.
  bool is_twister_ = true;
  BitGenerator own_;

  std::vector<std::uint64_t> block_;
  /// The position after the block.
  std::int64_t taken_ = 0;
  Cursor first_, now_, marked_;
  /// One from no later than the mark, and that of the block.
  Snapshot early_, latest_;
  /// If it has been lent since the mark: its states at the mark and after the last loan.
  bool was_lent_ = false;
  nb::object before_loans_, after_loans_;
  std::exception_ptr error_;
};

}  // namespace striate::python
