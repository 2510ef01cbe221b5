// Seeds, states and children.

#include <random>

#include "core/error.h"
#include "core/layout.h"
#include "device/process/threads.h"
#include "ir/scalar/philox.h"
#include "striate/random.h"

namespace striate::random {
namespace {

/// Guards every generator's state, for a few instructions at a time.
std::mutex states;
[[maybe_unused]] const int kHeldAcrossFork = device::hold_across_fork<states>();

/// Values of the counter's third word that no draw reaches.
enum class Purpose : std::uint32_t { Seed = UINT32_MAX, Child = UINT32_MAX - 1 };

std::uint32_t low(std::uint64_t wide) { return static_cast<std::uint32_t>(wide); }
std::uint32_t high(std::uint64_t wide) { return static_cast<std::uint32_t>(wide >> 32); }

/// A new state, whose key and stream are taken from one Philox block of the parent.
State derive(const State& parent, std::uint64_t number, Purpose purpose) {
  std::array key{low(parent.key), high(parent.key)};
  std::array x{low(number), high(number), static_cast<std::uint32_t>(purpose), parent.stream};
  for (int round = 0; round < ir::kPhiloxRounds; ++round) {
    const std::uint64_t a = std::uint64_t{x[0]} * ir::kPhiloxMultipliers[0];
    const std::uint64_t b = std::uint64_t{x[2]} * ir::kPhiloxMultipliers[1];
    x = {high(b) ^ x[1] ^ key[0], low(b), high(a) ^ x[3] ^ key[1], low(a)};
    key = {key[0] + ir::kPhiloxKeySteps[0], key[1] + ir::kPhiloxKeySteps[1]};
  }
  return {.key = std::uint64_t{x[1]} << 32 | x[0], .stream = x[2]};
}

}  // namespace

Parameter::Parameter(std::vector<long double> values, Shape shape, DType dtype)
    : values_(std::move(values)), shape_(std::move(shape)), dtype_(dtype) {
  if (std::ssize(values_) != element_count(shape_))
    fail<ValueError>("{} numbers do not fill shape {}", values_.size(), to_string(shape_));
}

State State::seeded(std::span<const std::uint32_t> words) {
  State state;
  for (const std::uint32_t word : words) state = derive(state, word, Purpose::Seed);
  return state;
}

State State::seeded(std::uint64_t seed) {
  const std::array words{low(seed), high(seed)};
  return seeded(std::span(words).first(high(seed) == 0 ? 1 : 2));
}

State State::unpredictable() {
  std::random_device entropy("/dev/urandom");
  return seeded(std::array<std::uint32_t, 4>{entropy(), entropy(), entropy(), entropy()});
}

State State::child(std::uint64_t number) const { return derive(*this, number, Purpose::Child); }

Generator::Generator(const State& state, std::optional<Device> device)
    : state_(std::make_shared<State>(state)), device_(device) {}

State Generator::state() const {
  const std::lock_guard lock(states);
  return *state_;
}

void Generator::set_state(const State& state) {
  const std::lock_guard lock(states);
  *state_ = state;
}

State Generator::advance(std::uint64_t blocks) {
  const std::lock_guard lock(states);
  const State before = *state_;
  state_->counter += blocks;
  return before;
}

Generator Generator::on(std::optional<Device> device) const {
  Generator result = *this;
  result.device_ = device;
  return result;
}

std::vector<Generator> Generator::spawn(std::int64_t count) {
  if (count < 0) fail<ValueError>("spawn: the number of children, {}, is negative", count);
  std::vector<Generator> children;
  children.reserve(count);
  std::unique_lock lock(states);
  const State parent = *state_;
  state_->spawned += count;
  lock.unlock();
  for (std::int64_t i = 0; i < count; ++i)
    children.emplace_back(parent.child(parent.spawned + i), device_);
  return children;
}

Generator& global() {
  return device::on_first_use([] { return new Generator; });
}

void seed(std::uint64_t seed) { global().set_state(State::seeded(seed)); }

}  // namespace striate::random
