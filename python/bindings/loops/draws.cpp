// Each distribution here takes the same words, in the same order, as NumPy's or Python's does.

#include "bindings/loops/draws.h"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "bindings/interop/owner.h"
#include "core/error.h"
#include "loops/run/run.h"

namespace striate::python {
namespace {

enum Word : std::uint8_t { kKind, kSource, kOwner, kFunction, kFirst, kSecond, kCount, kOffset };

template <class Result, class... Parameters>
Result call(WordStream& stream, const std::int64_t* words, Parameters... arguments) {
  const auto function = std::bit_cast<Result (*)(BitGenerator*, Parameters...)>(words[kFunction]);
  return function(stream.as_bit_generator(), arguments...);
}

/// The polar method.
double legacy_gauss(WordStream& stream, std::optional<double>& spare) {
  if (spare) return *std::exchange(spare, std::nullopt);
  while (true) {
    const double x = 2 * stream.next_double() - 1;
    const double y = 2 * stream.next_double() - 1;
    const double square = x * x + y * y;
    if (square >= 1 || square == 0) continue;
    const double factor = std::sqrt(-2 * std::log(square) / square);
    spare = factor * x;
    return factor * y;
  }
}

/// The method of Box and Muller.
double python_gauss(WordStream& stream, std::optional<double>& spare) {
  if (spare) return *std::exchange(spare, std::nullopt);
  // Read twice, so that the compiler does not join the two functions into `sincos`.
  const volatile double angle = stream.next_double() * (2 * std::numbers::pi);
  const double radius = std::sqrt(-2 * std::log(1 - stream.next_double()));
  spare = std::sin(angle) * radius;
  return std::cos(angle) * radius;
}

std::int64_t python_bits(WordStream& stream, std::int64_t count) {
  if (count == 0) return 0;
  const std::int64_t low = stream.next_uint32();
  if (count <= 32) return low >> (32 - count);
  return low | std::int64_t{stream.next_uint32() >> (64 - count)} << 32;
}

std::int64_t python_below(WordStream& stream, std::int64_t n) {
  while (true) {
    const std::int64_t x = python_bits(stream, std::bit_width(static_cast<std::uint64_t>(n)));
    if (x < n) return x;
  }
}

void permute(WordStream& stream, const std::int64_t* words, std::span<std::int64_t> out) {
  std::iota(out.begin(), out.end(), 0);
  for (std::uint64_t i = out.size(); i-- > 1;)
    std::swap(out[i], out[call<std::uint64_t>(stream, words, i)]);
}

nb::object legacy_state(nb::handle owner) { return owner.attr("get_state")(false); }

}  // namespace

WordStream& Draws::stream_at(std::int64_t path) {
  const nb::handle source = inputs_.object(static_cast<int>(path));
  for (WordStream& each : streams_) {
    if (each.source().is(source)) return each;
  }
  const GilScope gil;
  if (!gil) throw Error("Python is exiting");
  return streams_.emplace_back(source);
}

std::optional<double>& Draws::spare_at(std::int64_t path, bool is_pythons) {
  const nb::handle owner = inputs_.object(static_cast<int>(path));
  for (Spare& each : spares_) {
    if (each.owner.is(owner)) return each.now;
  }
  const GilScope gil;
  if (!gil) throw Error("Python is exiting");
  std::optional<double> found;
  if (is_pythons) {
    if (const nb::object next = owner.attr("gauss_next"); !next.is_none())
      found = nb::cast<double>(next);
  } else if (const nb::object state = legacy_state(owner); nb::cast<int>(state["has_gauss"]) != 0) {
    found = nb::cast<double>(state["gauss"]);
  }
  return spares_.emplace_back(Spare{owner, is_pythons, found, found, found}).now;
}

std::int64_t Draws::one(WordStream& stream, const std::int64_t* words) {
  const auto bits = [](double x) { return std::bit_cast<std::int64_t>(x); };
  const auto a = std::bit_cast<double>(words[kFirst]);
  const auto b = std::bit_cast<double>(words[kSecond]);
  switch (static_cast<Draw>(words[kKind])) {
    case Draw::Unit: return bits(stream.next_double());
    case Draw::LegacyGauss: return bits(legacy_gauss(stream, spare_at(words[kOwner], false)));
    case Draw::LegacyExponential: return bits(-std::log(1 - stream.next_double()));
    case Draw::PythonGauss: return bits(python_gauss(stream, spare_at(words[kOwner], true)));
    case Draw::PythonBelow: return python_below(stream, words[kFirst]);
    case Draw::PythonBits: return python_bits(stream, words[kFirst]);
    case Draw::Real0: return bits(call<double>(stream, words));
    case Draw::Real1: return bits(call<double>(stream, words, a));
    case Draw::Real2: return bits(call<double>(stream, words, a, b));
    case Draw::Whole1: return call<std::int64_t>(stream, words, a);
    case Draw::Binomial: {
      // Room for a `binomial_t`, which is a cache that starts as zeros.
      std::array<std::int64_t, 32> cache{};
      return call<std::int64_t>(stream, words, a, words[kSecond], static_cast<void*>(&cache));
    }
    case Draw::Bounded: {
      std::uint64_t result = 0;
      call<void>(stream, words, std::uint64_t{0}, static_cast<std::uint64_t>(words[kFirst]),
                 std::intptr_t{1}, words[kSecond] != 0, &result);
      return static_cast<std::int64_t>(result);
    }
    case Draw::Mark:
    case Draw::Permutation: break;
  }
  fail<InternalError>("bug in striate: this draw gives no single number");
}

void Draws::draw(std::int64_t* words) {
  const auto kind = static_cast<Draw>(words[kKind]);
  if (kind == Draw::Mark) {
    for (WordStream& each : streams_) each.mark();
    for (Spare& each : spares_) each.marked = each.now;
    return;
  }
  WordStream& stream = stream_at(words[kSource]);
  if (words[kCount] < 0) {
    words[0] = one(stream, words);
    return stream.check();
  }
  const std::span out(reinterpret_cast<std::int64_t*>(loops::origin()) + words[kOffset],
                      words[kCount]);
  if (kind == Draw::Permutation) {
    permute(stream, words, out);
  } else {
    for (std::int64_t& x : out) x = one(stream, words);
  }
  stream.check();
}

void Draws::finish(bool rewinds) {
  for (WordStream& each : streams_) each.finish(rewinds);
  for (const Spare& each : spares_) {
    const std::optional<double> end = rewinds ? each.marked : each.now;
    if (end == each.found) continue;
    if (each.is_pythons) {
      each.owner.attr("gauss_next") = end ? nb::cast(*end) : nb::none();
      continue;
    }
    const nb::object state = legacy_state(each.owner);
    state["has_gauss"] = end ? 1 : 0;
    state["gauss"] = end.value_or(0);
    each.owner.attr("set_state")(state);
  }
}

}  // namespace striate::python
