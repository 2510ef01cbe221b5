// Random numbers, as a C++ user draws them. The Python suite tests the distributions.

#include <thread>

#include "on_devices.h"

namespace striate {
namespace {

using random::Generator;
using random::State;
using test::Integers;
using test::integers;
using Words = std::vector<std::uint64_t>;

class RandomTest : public test::OnDevices {};
STRIATE_TEST_ON_DEVICES(RandomTest);

Words block(Generator& rng) { return rng.bits({.size = Shape{2}}).to_vector<std::uint64_t>(); }

TEST_P(RandomTest, StartsWithPhiloxsKnownAnswer) {
  Generator rng{State()};
  EXPECT_EQ(block(rng), Words({0xe169c58d'6627e8d5, 0x9b00dbd8'bc57ac4c}));
  EXPECT_EQ(rng.state(), State({.counter = 1}));
}

TEST_P(RandomTest, CopiesShareAStateAndClonesRepeatIt) {
  Generator rng(7);
  Generator shared = rng;
  Generator clone(rng.state());
  const Words first = block(rng);
  EXPECT_NE(block(shared), first);
  EXPECT_EQ(block(clone), first);
  random::seed(7);
  EXPECT_EQ(block(random::global()), first);
  EXPECT_EQ(rng.spawn(2)[1].state(), State::seeded(7).child(1));
  EXPECT_EQ(rng.spawn(1)[0].state(), State::seeded(7).child(2));
}

TEST_P(RandomTest, TakesNumbersVectorsAndArrays) {
  Generator rng(1);
  const Queue queue(device);
  const Array x = rng.normal(asarray({-50.0, 50.0}), 2, {.size = Shape{4000, 2}, .queue = queue});
  const std::vector<double> means = mean(x, {.axis = 0}).to_vector<double>();
  EXPECT_NEAR(means[0], -50, 0.2);
  EXPECT_NEAR(means[1], 50, 0.2);
  EXPECT_EQ(integers(rng.choice(3, {.size = Shape{2}, .p = std::vector{0.0, 0.0, 1.0}})),
            Integers({2, 2}));
}

TEST_P(RandomTest, RefusesBadParameters) {
  Generator rng(1);
  EXPECT_THROW(rng.normal(0, -1), ValueError);
  EXPECT_THROW(rng.uniform(-1e308, 1e308), OverflowError);
  EXPECT_THROW(rng.random({.dtype = DType::Int32}), TypeError);
  EXPECT_THROW(random::Parameter({1, 2, 3}, {2}, DType::Float64), ValueError);
  EXPECT_EQ(rng.state().counter, 0);
  const Array invalid = rng.exponential(asarray({1.0, -1.0}));
  EXPECT_THROW(invalid.to_vector<double>(), ValueError);
}

TEST_P(RandomTest, ThreadsTakeSeparateBlocks) {
  Generator rng(1, device);
  std::vector<Words> found(4);
  {
    std::vector<std::jthread> threads;
    for (Words& words : found) {
      threads.emplace_back([&] {
        for (int i = 0; i < 50; ++i) words.push_back(block(rng)[0]);
      });
    }
  }
  Words firsts;
  for (const Words& words : found) firsts.insert(firsts.end(), words.begin(), words.end());
  std::ranges::sort(firsts);
  EXPECT_EQ(std::ranges::adjacent_find(firsts), firsts.end());
  EXPECT_EQ(rng.state().counter, 200);
}

}  // namespace
}  // namespace striate
