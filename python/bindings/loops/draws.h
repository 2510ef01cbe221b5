#pragma once

#include <list>

#include "bindings/loops/inputs.h"
#include "bindings/loops/word_stream.h"

namespace striate::python {

/// What `Service::Draw` is asked for.
enum class Draw : std::uint8_t {
  Mark,  // a statement that draws begins here
  Unit,
  LegacyGauss,
  LegacyExponential,
  PythonGauss,
  PythonBelow,  // (n)
  PythonBits,   // (k)
  // These call one of NumPy's C functions.
  Real0,
  Real1,
  Real2,
  Whole1,
  Binomial,     // (p, n)
  Bounded,      // (the greatest result, whether by masking)
  Permutation,  // it only fills
};

/// The random numbers of one run of a region.
class Draws {
 public:
  explicit Draws(const Inputs& inputs) : inputs_(inputs) {}

  /// The words are a `Draw`, the paths of the bit generator and of its owner, a function's address
  /// and two parameters. If the next, a count, is negative, the result replaces the first word.
  /// Else that many go to the offset that follows.
  void draw(std::int64_t* words);
  /// Leaves the generators as they are after the draws so far, or with `rewinds` as they were at
  /// the last mark. Needs the GIL.
  void finish(bool rewinds);

 private:
  /// Normal numbers are made in pairs, and the generator's owner keeps the second.
  struct Spare {
    nb::handle owner;
    bool is_pythons;
    std::optional<double> found, now, marked;
  };

  WordStream& stream_at(std::int64_t path);
  std::optional<double>& spare_at(std::int64_t path, bool is_pythons);
  std::int64_t one(BitGenerator& source, const std::int64_t* words);

  const Inputs& inputs_;
  std::list<WordStream> streams_;
  std::list<Spare> spares_;
};

}  // namespace striate::python
