// The CPU's sort. Elements become integers that order as they should, since Highway's sort of
// floats loses infinities and NaN. A long row is dealt into buckets by sampled splitters, which
// threads then sort apart; a selection sorts only the buckets that hold its ranks.

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "backends/cpu/stream.h"
#include "core/layout.h"

namespace striate::cpu {
namespace {

using device::SortJob;

/// Highway seeds each sort by a system call, which costs as much as sorting this many.
constexpr std::int64_t kShortRow = 48;
constexpr std::int64_t kLongRow = 1 << 16;
constexpr std::int64_t kSamples = 1 << 13;
/// Elements that are converted at a time, in loops that the compiler can vectorise.
constexpr int kBlock = 1024;

/// Maps the bits of an element to an unsigned key and back. Both zeros have one key, and so does
/// every NaN.
template <class Bits>
class Keys {
 public:
  explicit Keys(DType dtype) : floats_(is_float(dtype)), flip_(is_unsigned(dtype) ? 0 : kTop) {}

  Bits encode(Bits x) const {
    const Bits size = x & (kTop - 1);
    const Bits sign = static_cast<std::make_signed_t<Bits>>(x) >> (kWidth - 1);
    const Bits number = kTop + ((size ^ sign) - sign);
    return floats_ ? (size > kInfinity ? kNan : number) : x ^ flip_;
  }
  Bits decode(Bits key) const { return floats_ && key < kTop ? (kTop - key) | kTop : key ^ flip_; }
  /// Whether several bit patterns have this key, as zeros and NaNs do. The key of zero is even, and
  /// that of NaN odd.
  bool is_shared(Bits key) const { return floats_ & ((key == kTop) | (key == kNan)); }

 private:
  static constexpr int kWidth = 8 * sizeof(Bits);
  static constexpr int kDigits = kWidth == 64 ? 52 : kWidth == 32 ? 23 : 10;
  static constexpr Bits kTop = Bits{1} << (kWidth - 1);
  static constexpr Bits kNan = ~Bits{0};
  static constexpr Bits kInfinity = (kTop - 1) >> kDigits << kDigits;

  bool floats_;
  Bits flip_;
};

/// Whether to order only the wanted ranks. The result must not depend on the number of threads, so
/// neither does this choice.
bool selects(const SortJob& job) {
  return job.length >= kLongRow && job.last - job.first < job.length / 8;
}

/// A word with the same layout as `hwy::uint128_t`.
using Wide = unsigned __int128;

template <class Word>
void sort_words(Word* words, std::int64_t count) {
  if (count <= kShortRow) return std::sort(words, words + count);
  thread_local const hwy::Sorter sorter;
  using Key = std::conditional_t<sizeof(Word) == 16, hwy::uint128_t, Word>;
  sorter(reinterpret_cast<Key*>(words), count, hwy::SortAscending());
}

/// Sorts one row as an array of words. A word is an element's key or, if `Word` is wider than
/// `Bits`, the key in the upper half and the element's position in the lower.
template <class Bits, class Word>
class RowSorter {
 public:
  RowSorter(const SortJob& job, std::int64_t row)
      : job_(job),
        keys_(job.dtype),
        length_(job.length),
        in_(reinterpret_cast<const Bits*>(job.in.address()) + row * length_),
        out_(reinterpret_cast<Result*>(job.out.address()) + row * length_),
        words_(reinterpret_cast<Word*>((sizeof(Word) == 16 ? job.scratch : job.out).address()) +
               row * length_) {}

  void sort_alone() {
    encode(words_, 0, length_);
    finish(0, length_, !std::is_sorted(words_, words_ + length_));
  }

  void sort_in_buckets(ThreadPool& pool) {
    const auto by_key = [&](Bits a, Bits b) { return keys_.encode(a) < keys_.encode(b); };
    if (std::is_sorted(in_, in_ + length_, by_key))
      return kPositions ? std::iota(out_, out_ + length_, Result{0})
                        : void(std::copy_n(in_, length_, out_));
    const std::vector<Word> splitters = choose_splitters(pool.size());
    const auto buckets = std::ssize(splitters) + 1;
    const std::int64_t parts = pool.size();
    const std::int64_t span = ceil_div(ceil_div(length_, parts), kBlock) * kBlock;
    // Where each part's share of each bucket starts.
    std::vector<std::int64_t> starts(buckets * parts + 1);
    const auto deal = [&](bool moves) {
      pool.parallel_for(parts, [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t part = first; part < last; ++part) {
          std::vector<std::int64_t> cursors(buckets);
          for (int i = 0; moves && i < buckets; ++i) cursors[i] = starts[i * parts + part];
          const std::int64_t end = std::min(part * span + span, length_);
          for (std::int64_t begin = part * span; begin < end; begin += kBlock)
            deal_block(splitters, begin, std::min<int>(kBlock, end - begin), cursors.data(), moves);
          for (int i = 0; !moves && i < buckets; ++i) starts[i * parts + part + 1] = cursors[i];
        }
      });
    };
    deal(false);
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    deal(true);
    pool.parallel_for(buckets, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t bucket = first; bucket < last; ++bucket) {
        const std::int64_t begin = starts[bucket * parts];
        const std::int64_t end = starts[(bucket + 1) * parts];
        finish(begin, end, !selects(job_) || (begin <= job_.last && job_.first < end));
      }
    });
  }

 private:
  static constexpr bool kPositions = sizeof(Word) > sizeof(Bits);
  static constexpr int kShift = kPositions ? 4 * sizeof(Word) : 0;
  using Result = std::conditional_t<kPositions, std::int64_t, Bits>;

  void encode(Word* __restrict words, std::int64_t begin, std::int64_t count) const {
    const Keys<Bits> keys = keys_;
    const Bits* in = in_ + begin;
    for (std::int64_t i = 0; i < count; ++i)
      words[i] = Word{keys.encode(in[i])} << kShift | (kPositions ? begin + i : 0);
  }

  std::vector<Word> choose_splitters(int threads) const {
    std::vector<Word> sample(kSamples);
    for (std::int64_t i = 0; i < kSamples; ++i) {
      // The jitter keeps a periodic row from biasing the sample.
      const std::int64_t stride = length_ / kSamples;
      encode(&sample[i], i * stride + i * 2654435761 % stride, 1);
    }
    sort_words(sample.data(), kSamples);
    std::vector<Word> splitters;
    const auto add = [&](std::int64_t rank) {
      if (rank > 0 && rank < kSamples) splitters.push_back(sample[rank]);
    };
    if (selects(job_)) {
      // A rank within the sample is off by at most a few times the square root of `kSamples`.
      constexpr std::int64_t margin = 200;
      add(job_.first * kSamples / length_ - margin);
      add(job_.last * kSamples / length_ + margin);
    } else {
      for (int i = 1; i < threads; ++i) add(kSamples * i / threads);
    }
    return splitters;
  }

  /// Advances each bucket's cursor by the number of these elements that fall in it. With `moves`,
  /// also writes them there.
  void deal_block(const std::vector<Word>& splitters, std::int64_t begin, int count,
                  std::int64_t* cursors, bool moves) const {
    Word words[kBlock];
    Word lower[kBlock];
    encode(words, begin, count);
    split(splitters, words, lower, count, cursors, moves);
  }

  /// Partitions the words by the middle splitter, and recurses on both halves. Writing each word to
  /// both sides avoids a branch.
  void split(std::span<const Word> splitters, Word* words, Word* spare, int count,
             std::int64_t* cursors, bool moves) const {
    if (splitters.empty()) {
      if (moves) std::copy_n(words, count, words_ + *cursors);
      *cursors += count;
      return;
    }
    const std::size_t middle = splitters.size() / 2;
    const Word splitter = splitters[middle];
    int below = 0;
    if (!moves && splitters.size() == 1) {
      for (int i = 0; i < count; ++i) below += words[i] < splitter;
    } else {
      for (int i = 0; i < count; ++i) {
        const Word word = words[i];
        spare[below] = spare[count - 1 - i + below] = word;
        below += word < splitter;
      }
    }
    split(splitters.first(middle), spare, words, below, cursors, moves);
    split(splitters.subspan(middle + 1), spare + below, words + below, count - below,
          cursors + middle + 1, moves);
  }

  void finish(std::int64_t begin, std::int64_t end, bool sorts) const {
    if (sorts) sort_words(words_ + begin, end - begin);
    if constexpr (kPositions) {
      for (std::int64_t i = begin; i < end; ++i)
        out_[i] = static_cast<std::int64_t>(words_[i] << kShift >> kShift);
    } else {
      // Zeros and NaNs get their own bits back, in their original order. Each kind is in one
      // bucket.
      std::array sources{in_, in_};
      const Keys<Bits> keys = keys_;
      for (; begin < end; begin += kBlock) {
        const std::span block(words_ + begin, std::min<std::int64_t>(kBlock, end - begin));
        Bits shared = 0;
        for (const Bits key : block) shared |= keys.is_shared(key);
        if (shared == 0) {
          for (Bits& key : block) key = keys.decode(key);
          continue;
        }
        for (Bits& key : block) {
          const Bits*& source = sources[key & 1];
          while (keys.is_shared(key) && keys.encode(*source) != key) ++source;
          key = keys.is_shared(key) ? *source++ : keys.decode(key);
        }
      }
    }
  }

  const SortJob& job_;
  Keys<Bits> keys_;
  std::int64_t length_;
  const Bits* in_;
  Result* out_;
  Word* words_;
};

template <class Bits, class Word>
void sort_rows(ThreadPool& pool, const SortJob& job) {
  if (selects(job) || (job.length >= kLongRow && job.rows < pool.size())) {
    for (std::int64_t row = 0; row < job.rows; ++row)
      RowSorter<Bits, Word>(job, row).sort_in_buckets(pool);
    return;
  }
  const std::int64_t grain = ceil_div(4096, job.length);
  pool.parallel_for(ceil_div(job.rows, grain), [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t row = first * grain; row < std::min(last * grain, job.rows); ++row)
      RowSorter<Bits, Word>(job, row).sort_alone();
  });
}

template <class Bits>
void sort_bits(ThreadPool& pool, const SortJob& job) {
  if (!job.positions) return sort_rows<Bits, Bits>(pool, job);
  if (job.scratch_bytes() > 0) return sort_rows<Bits, Wide>(pool, job);
  sort_rows<Bits, std::uint64_t>(pool, job);
}

}  // namespace

void Stream::sort_now(const SortJob& job) {
  switch (itemsize(job.dtype)) {
    case 2: return sort_bits<std::uint16_t>(pool_, job);
    case 4: return sort_bits<std::uint32_t>(pool_, job);
    default: return sort_bits<std::uint64_t>(pool_, job);
  }
}

}  // namespace striate::cpu
