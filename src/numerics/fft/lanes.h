#pragma once

#include <array>
#include <functional>

#include "ops/primitives/kernel_writer.h"

/// What the portable kernels are written with. The same code serves a CPU's SIMD lanes and a GPU's
/// items. Lengths and strides are launch words, so each kernel is compiled once for a precision.
namespace striate::fft {

using ir::Value;
using primitives::KernelWriter;

/// A complex value. Unlike `ir::Number`, it multiplies by the plain formula whatever its parts are.
struct Complex {
  Value re;
  Value im;
};
inline Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
inline Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
inline Complex operator*(Complex a, Value b) { return {a.re * b, a.im * b}; }
inline Complex operator*(Complex a, Complex b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/// Complex numbers in a buffer of reals: the parts of the one at `index` lie at `index + re` and
/// `index + im`.
struct Numbers {
  int buffer;
  Value re;
  Value im;
};

/// A run of columns, one for each of a CPU's SIMD lanes or a GPU's items. Indices and strides are
/// Int64, and the same for all the columns.
struct Lanes {
  KernelWriter& writer;
  /// This lane's or item's column. On a CPU it is the counter of the lane loop.
  Value lane;
  /// False for a GPU's spare items.
  Value mask;

  Value column() const { return convert(lane, DType::Int64); }
  /// Each column's own element, which is `stride` after that of the column before.
  Complex load(const Numbers& from, Value index, Value stride, Value wanted = {}) const;
  void store(const Numbers& to, Value index, Value stride, Complex value) const;
  /// One element for all the columns.
  Complex load(const Numbers& from, Value index) const;
};

/// Shares the cells of a table among the lanes or the items of a group.
void for_cells(KernelWriter& writer, Value rows, Value columns,
               const std::function<void(Value row, const Lanes& lanes)>& body);

/// Sequences of complex numbers, as seen in an array of reals.
struct Signal {
  /// Over the axes outside the sequences, along them and inside them.
  struct Axes {
    std::int64_t outer;
    std::int64_t along;
    std::int64_t inner;
  };

  /// Only its storage and its first element matter.
  Array reals;
  Axes extents;
  Axes strides;
  std::int64_t re = 0;
  std::int64_t im = 1;

  /// Views a complex array of three axes. In a real array, each pair of neighbours along the second
  /// axis is taken as one complex number.
  static Signal of(const Array& x);
  /// A new, packed signal with as many sequences as this one, of another length.
  Signal scratch(std::int64_t length) const;
  /// The first elements of each sequence.
  Signal first(std::int64_t length) const;
  /// A view with the real and imaginary parts exchanged. Swapping both the input and the output of
  /// a transform makes it the inverse.
  Signal swapped() const { return {reals, extents, strides, im, re}; }
};

/// The iteration space of a kernel, whose points are *places*, cut into runs along one axis.
class Sweep {
 public:
  static constexpr int kAxes = 4;
  struct Axis {
    std::int64_t extent = 1;
    /// What a step along it adds to the index in the input, to that in the output, and to the
    /// position, which is the kernel's to interpret.
    std::int64_t from = 0;
    std::int64_t to = 0;
    std::int64_t position = 0;
  };

  /// The axes come innermost first. Runs have at most `width` places, and follow the first axis
  /// that has `enough` of them, or else the longest.
  Sweep(std::initializer_list<Axis> axes, std::int64_t width, std::int64_t enough);
  /// For a kernel that is written with `for_places`.
  static Sweep of_places(const Array& beside, std::initializer_list<Axis> axes);
  /// Likewise, with `count` places along each sequence of the two signals.
  static Sweep of_places(const Signal& from, const Signal& to, std::int64_t count);

  const Axis& lanes() const { return axes_[0]; }
  std::int64_t width() const { return width_; }

  /// Appends the sweep's words to those of the launch, and runs the kernel.
  void run(primitives::Launch launch, const std::function<void(KernelWriter&)>& generate) const;

  /// One run, inside a kernel.
  struct Run {
    /// `first_word` is where the sweep's words start, after the kernel's own.
    Run(KernelWriter& writer, int first_word, Value number);

    Value count;
    /// The indices and the position at the run's first place, and their steps from place to place.
    Value from, to, position;
    Value from_step, to_step, position_step;
  };

 private:
  std::array<Axis, kAxes> axes_;
  std::int64_t width_;
};

/// Runs the body for all the places of a sweep, which are independent.
void for_places(KernelWriter& writer, int first_word,
                const std::function<void(const Sweep::Run& run, const Lanes& lanes)>& body);

}  // namespace striate::fft
