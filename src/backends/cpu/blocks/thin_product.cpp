// The inner loops of routines/thin_product.h, which compute one tile of the result.

#include <algorithm>
#include <cstring>

#include "backends/cpu/blocks/loops.h"

namespace striate::cpu::STRIATE_ISA {
namespace {

/// `kTogether` columns of `a` are read side by side, and `kRun` columns are summed before they join
/// the total. These two numbers alone decide the order of the additions.
constexpr int kTogether = 8;
constexpr int kRun = 32 * kTogether;

template <class T>
struct Lanes {
  using Type [[gnu::vector_size(__BIGGEST_ALIGNMENT__)]] = T;
};

template <int first, int count, class V, class T>
V sum_of_products(const V* x, const T* factors) {
  if constexpr (count == 1) {
    return x[first] * factors[first];
  } else {
    return sum_of_products<first, count / 2>(x, factors) +
           sum_of_products<first + count / 2, count / 2>(x, factors);
  }
}

template <class T>
class Tile {
 public:
  explicit Tile(const ThinProduct& job) : job_(job) {}

  void run() {
    for (std::int64_t first = 0; first < job_.depth; first += kRun) {
      for (int column = 0; column < job_.columns; ++column)
        std::fill_n(sums_[column], job_.rows, 0);
      const std::int64_t end = std::min(first + kRun, job_.depth);
      std::int64_t k = first;
      for (; k + kTogether <= end; k += kTogether) add<kTogether>(k);
      for (; k < end; ++k) add<1>(k);
      for (int column = 0; column < job_.columns; ++column) {
        T* total = static_cast<T*>(job_.c) + column * job_.c_pitch;
        for (int row = 0; row < job_.rows; ++row)
          total[row] = first > 0 ? total[row] + sums_[column][row] : sums_[column][row];
      }
    }
  }

 private:
  template <int count>
  void add(std::int64_t first) {
    T factors[ThinProduct::kMostColumns][count];
    for (int column = 0; column < job_.columns; ++column) {
      for (int k = 0; k < count; ++k) {
        factors[column][k] =
            static_cast<const T*>(job_.b)[(first + k) * job_.b_step + column * job_.b_pitch];
      }
    }
    const std::int64_t pitch = job_.a_pitch;
    const int columns = job_.columns;
    const T* a = static_cast<const T*>(job_.a) + first * pitch;
    // The hardware's prefetcher does not follow the jump to the next columns.
    const std::int64_t ahead = first + std::int64_t{2} * count <= job_.depth ? count * pitch : 0;
    const auto visit = [&]<class V>(Tag<V>, int row) {
      V x[count];
#pragma GCC unroll 8
      for (int k = 0; k < count; ++k) {
        std::memcpy(&x[k], a + k * pitch + row, sizeof(V));
        __builtin_prefetch(a + k * pitch + row + ahead, 0, 2);
      }
      for (int column = 0; column < columns; ++column) {
        V sum;
        std::memcpy(&sum, &sums_[column][row], sizeof(V));
        sum += sum_of_products<0, count>(x, factors[column]);
        std::memcpy(&sums_[column][row], &sum, sizeof(V));
      }
    };
    using Vector = typename Lanes<T>::Type;
    constexpr int kWidth = sizeof(Vector) / sizeof(T);
    int row = 0;
    for (; row + kWidth <= job_.rows; row += kWidth) visit(Tag<Vector>(), row);
    for (; row < job_.rows; ++row) visit(Tag<T>(), row);
  }

  const ThinProduct job_;
  alignas(64) T sums_[ThinProduct::kMostColumns][ThinProduct::kTileBytes / sizeof(T)];
};

}  // namespace

void thin_product(const ThinProduct& job) {
  job.dtype == DType::Float32 ? Tile<float>(job).run() : Tile<double>(job).run();
}

}  // namespace striate::cpu::STRIATE_ISA
