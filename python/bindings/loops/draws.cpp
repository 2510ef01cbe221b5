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

constexpr std::int64_t kLeastLent = 1024;

template <class Result, class... Parameters>
Result call(BitGenerator& source, const std::int64_t* words, Parameters... arguments) {
  const auto function = std::bit_cast<Result (*)(BitGenerator*, Parameters...)>(words[kFunction]);
  return function(&source, arguments...);
}

/// The polar method.
double legacy_gauss(BitGenerator& source, std::optional<double>& spare) {
  if (spare) return *std::exchange(spare, std::nullopt);
  while (true) {
    const double x = 2 * source.next_double(source.state) - 1;
    const double y = 2 * source.next_double(source.state) - 1;
    const double square = x * x + y * y;
    if (square >= 1 || square == 0) continue;
    const double factor = std::sqrt(-2 * std::log(square) / square);
    spare = factor * x;
    return factor * y;
  }
}

/// The method of Box and Muller.
double python_gauss(BitGenerator& source, std::optional<double>& spare) {
  if (spare) return *std::exchange(spare, std::nullopt);
  // Read twice, so that the compiler does not join the two functions into `sincos`.
  const volatile double angle = source.next_double(source.state) * (2 * std::numbers::pi);
  const double radius = std::sqrt(-2 * std::log(1 - source.next_double(source.state)));
  spare = std::sin(angle) * radius;
  return std::cos(angle) * radius;
}

std::int64_t python_bits(BitGenerator& source, std::int64_t count) {
  if (count == 0) return 0;
  const std::int64_t low = source.next_uint32(source.state);
  if (count <= 32) return low >> (32 - count);
  return low | std::int64_t{source.next_uint32(source.state) >> (64 - count)} << 32;
}

std::int64_t python_below(BitGenerator& source, std::int64_t n) {
  while (true) {
    const std::int64_t x = python_bits(source, std::bit_width(static_cast<std::uint64_t>(n)));
    if (x < n) return x;
  }
}

void bounded(BitGenerator& source, const std::int64_t* words, std::span<std::int64_t> out) {
  call<void>(source, words, std::uint64_t{0}, static_cast<std::uint64_t>(words[kFirst]),
             static_cast<std::intptr_t>(out.size()), words[kSecond] != 0,
             reinterpret_cast<std::uint64_t*>(out.data()));
}

void permute(BitGenerator& source, const std::int64_t* words, std::span<std::int64_t> out) {
  std::iota(out.begin(), out.end(), 0);
  for (std::uint64_t i = out.size(); i-- > 1;)
    std::swap(out[i], out[call<std::uint64_t>(source, words, i)]);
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

std::int64_t Draws::one(BitGenerator& source, const std::int64_t* words) {
  const auto bits = [](double x) { return std::bit_cast<std::int64_t>(x); };
  const auto a = std::bit_cast<double>(words[kFirst]);
  const auto b = std::bit_cast<double>(words[kSecond]);
  switch (static_cast<Draw>(words[kKind])) {
    case Draw::Unit: return bits(source.next_double(source.state));
    case Draw::LegacyGauss: return bits(legacy_gauss(source, spare_at(words[kOwner], false)));
    case Draw::LegacyExponential: return bits(-std::log(1 - source.next_double(source.state)));
    case Draw::PythonGauss: return bits(python_gauss(source, spare_at(words[kOwner], true)));
    case Draw::PythonBelow: return python_below(source, words[kFirst]);
    case Draw::PythonBits: return python_bits(source, words[kFirst]);
    case Draw::Real0: return bits(call<double>(source, words));
    case Draw::Real1: return bits(call<double>(source, words, a));
    case Draw::Real2: return bits(call<double>(source, words, a, b));
    case Draw::Whole1: return call<std::int64_t>(source, words, a);
    case Draw::Binomial: {
      // Room for a `binomial_t`, which is a cache that starts as zeros.
      std::array<std::int64_t, 32> cache{};
      return call<std::int64_t>(source, words, a, words[kSecond], static_cast<void*>(&cache));
    }
    case Draw::Bounded: {
      std::int64_t result = 0;
      bounded(source, words, {&result, 1});
      return result;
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
    words[0] = one(stream.bits(), words);
    return stream.check();
  }
  const std::span out(reinterpret_cast<std::int64_t*>(loops::origin()) + words[kOffset],
                      words[kCount]);
  // Reading it may take the generator's lock, which a loan holds.
  if (kind == Draw::LegacyGauss) spare_at(words[kOwner], false);
  const auto fill = [&](BitGenerator& source) {
    if (kind == Draw::Permutation) return permute(source, words, out);
    if (kind == Draw::Unit) {
      for (std::int64_t& x : out) x = std::bit_cast<std::int64_t>(source.next_double(source.state));
    } else if (kind == Draw::Bounded) {
      bounded(source, words, out);
    } else {
      for (std::int64_t& x : out) x = one(source, words);
    }
  };
  words[kCount] >= kLeastLent ? stream.lend(fill) : fill(stream.bits());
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
