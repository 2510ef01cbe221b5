// The function library, as a C++ user calls it. The Python suite compares values with NumPy's.

#include <cmath>

#include "on_devices.h"
#include "runtime/queue/gate.h"

namespace striate {
namespace {

using test::counting;
using test::Integers;
using test::integers;
using test::message_of;
using testing::IsSubstring;

class LibraryTest : public test::OnDevices {};
STRIATE_TEST_ON_DEVICES(LibraryTest);

TEST_P(LibraryTest, IndexesByArraysAndMasks) {
  const Array a = counting({2, 3});
  const Array columns = asarray({2, 0, 2});
  EXPECT_EQ(integers(gather(a, {all, columns})), Integers({2, 0, 2, 5, 3, 5}));
  EXPECT_EQ(integers(gather(a, {a % 2 == 1})), Integers({1, 3, 5}));
  EXPECT_EQ(integers(nonzero(a > 3)[1]), Integers({1, 2}));
  scatter(a, {0, columns}, asarray({7, 8, 9}));
  apply_at(Op::Add, a, {1, columns}, 10);
  EXPECT_EQ(integers(a), Integers({8, 1, 9, 13, 4, 25}));
}

TEST_P(LibraryTest, BadIndexIsThrownAtTheRead) {
  const Array taken = take(counting({4}), asarray({1, 4}), 0);
  EXPECT_PRED_FORMAT2(IsSubstring, "take: index 4 is out of bounds",
                      message_of<IndexError>([&] { integers(taken); }));
}

TEST_P(LibraryTest, SortsAndSearches) {
  const Array a = asarray({3, 1, 3, 2});
  EXPECT_EQ(integers(sort(a, {.descending = true})), Integers({3, 3, 2, 1}));
  EXPECT_EQ(integers(argsort(a)), Integers({1, 3, 0, 2}));
  EXPECT_EQ(integers(searchsorted(sort(a), 3, Side::Right)), Integers({4}));
  EXPECT_EQ(integers(unique(a, {.counts = true}).counts.value_or(a)), Integers({1, 1, 2}));
  EXPECT_EQ(median(a).item<double>(), 2.5);
  EXPECT_EQ(quantile(a, std::array{0.0, 0.25}).to_vector<double>(), std::vector({1.0, 1.75}));
  EXPECT_EQ(integers(histogram(a, asarray({0, 2, 3}))), Integers({1, 3}));
}

TEST_P(LibraryTest, PadsAndTakesDifferences) {
  const Array a = asarray({1, 4, 9});
  EXPECT_EQ(integers(pad(a, {{{1, 7}, {2}}})), Integers({7, 1, 4, 9, 0, 0}));
  EXPECT_EQ(integers(pad(a, {{{2}, {1}}}, PadMode::Reflect)), Integers({9, 4, 1, 4, 9, 4}));
  EXPECT_THROW(pad(a, {}), ValueError);
  EXPECT_EQ(integers(diff(a)), Integers({3, 5}));
  EXPECT_EQ(integers(gradient(a, 0.5, {.edge_order = 2})), Integers({4, 8, 12}));
  EXPECT_EQ(trapezoid(a).item<double>(), 9);
  EXPECT_EQ(integers(convolve(a, asarray({1, -1}))), Integers({1, 3, 5, -9}));
}

TEST_P(LibraryTest, FitsAndLeavesNanOut) {
  const Array x = asarray({0.0, 1.0, 2.0, 3.0});
  const Array line = polyfit(x, 2 * x + 5, 1).solution;
  EXPECT_TRUE(all(isclose(line, asarray({2.0, 5.0}))).item<bool>());
  EXPECT_EQ(integers(polyval(asarray({1, 0, 1}), x)), Integers({1, 2, 5, 10}));
  EXPECT_EQ(average(x, asarray({3, 0, 0, 1})).mean.item<double>(), 0.75);
  EXPECT_NEAR(logsumexp(x, {.where = x < 2}).item<double>(), std::log1p(std::exp(1.0)), 1e-12);
  EXPECT_EQ(nanmean(x / x + x).item<double>(), 3);
  EXPECT_THROW(nanargmax(sqrt(-1 - x)).item<int>(), ValueError);
}

TEST_P(LibraryTest, DoesArithmeticOnPolynomials) {
  const Array p = poly(asarray({1, 2}));
  const Array q = asarray({1, -1});
  EXPECT_EQ(integers(p), Integers({1, -3, 2}));
  EXPECT_EQ(integers(rint(sort(roots(p)))), Integers({1, 2}));
  EXPECT_EQ(integers(polyadd(p, q)), Integers({1, -2, 1}));
  EXPECT_EQ(integers(polysub(q, p)), Integers({-1, 4, -3}));
  EXPECT_EQ(integers(polymul(q, q)), Integers({1, -2, 1}));
  const auto [quotient, remainder] = polydiv(p + 1, q);
  EXPECT_EQ(integers(quotient), Integers({2, 0}));
  EXPECT_EQ(integers(remainder), Integers({3}));
  EXPECT_EQ(integers(polyint(polyder(p), 1, asarray({7}))), Integers({1, -3, 7}));
  EXPECT_THROW(polyder(p, -1), ValueError);
}

TEST_P(LibraryTest, AccumulatesJoinsAndMultiplies) {
  const Array a = counting({2, 2});
  EXPECT_EQ(integers(cumulative_sum(a, {.axis = 1})), Integers({0, 1, 2, 5}));
  EXPECT_EQ(integers(reduce(Op::BitwiseOr, a, {.axis = 0})), Integers({2, 3}));
  EXPECT_EQ(integers(sum(a, {.where = a > 1, .initial = 10})), Integers({15}));
  EXPECT_EQ(integers(concat(std::array{a, roll(a, {1}, {1})})), Integers({0, 1, 2, 3, 1, 0, 3, 2}));
  EXPECT_EQ(integers(matmul(a, tril(a + 1))), Integers({3, 4, 11, 12}));
}

TEST_P(LibraryTest, FoldsKeepRangeAndDigits) {
  EXPECT_EQ(prod(arange(1000.0)).item<double>(), 0);
  EXPECT_EQ(prod(full({2}, 0x1p600), {.initial = 0x1p-1000}).item<double>(), 0x1p200);
  EXPECT_EQ(var(asarray({1.7e308, 2.0, -1.7e308})).item<double>(), HUGE_VAL);
  EXPECT_TRUE(std::signbit(reduce_from_first(Op::Add, full({5}, -0.0)).item<double>()));
  const Array weights = ones({5000}, {.dtype = DType::Float16});
  EXPECT_EQ(bincount(zeros({5000}, {.dtype = DType::Int8}), 1, {weights}).item<double>(), 5000);
}

TEST_P(LibraryTest, ContractsByLabels) {
  const Array a = counting({2, 2});
  EXPECT_EQ(integers(einsum("ij,jk->ki", std::array{a, a})), Integers({2, 6, 3, 11}));
  EXPECT_EQ(integers(einsum("ii", std::array{a})), Integers({3}));
  EXPECT_THROW(einsum("ij->k", std::array{a}), ValueError);
  EXPECT_EQ(integers(kron(asarray({1, 10}), asarray({2, 3}))), Integers({2, 3, 20, 30}));
}

TEST_P(LibraryTest, FindsAnOrderOfContraction) {
  using Path = std::vector<Dims>;
  const std::array chain{ones({9, 8}), ones({8, 7}), ones({7})};
  EXPECT_EQ(einsum_path("ij,jk,k", chain), Path({{0, 1}, {0, 1}}));
  EXPECT_EQ(einsum_path("ij,jk,k", chain, {.search = PathSearch::Optimal}), Path({{1, 2}, {0, 1}}));
  EXPECT_EQ(einsum_path("ij,jk,k", chain, {.memory_limit = 7}), Path({{0, 1, 2}}));
  EXPECT_THROW(einsum_path("ij,ik,k", chain), ValueError);
}

TEST_P(LibraryTest, ContractsInThatOrderUnlessToldAnother) {
  // From left to right the first product overflows.
  const std::array chain{full({3, 3}, 0x1p600), full({3, 3}, 0x1p600), full({3}, 0x1p-600)};
  EXPECT_EQ(einsum("ij,jk,k", chain)(0).item<double>(), 9 * 0x1p600);
  EXPECT_EQ(einsum("ij,jk,k", chain, {.path = {{0, 1}}})(0).item<double>(), HUGE_VAL);
}

TEST_P(LibraryTest, DotTakesAnyNumberOfAxes) {
  const Array v = asarray({1, 2});
  const Array m = counting({2, 2});
  EXPECT_EQ(dot(v, v).item<int>(), 5);
  EXPECT_EQ(integers(dot(v(1), m)), Integers({0, 2, 4, 6}));
  EXPECT_EQ(integers(dot(m, v)), Integers({2, 8}));
  EXPECT_EQ(integers(dot(m, counting({2, 2, 1}))), Integers({1, 3, 3, 13}));
  EXPECT_EQ(dot(m, m, {.dtype = DType::Float32}).dtype(), DType::Float32);
  EXPECT_THROW(dot(v, counting({3})), ValueError);
  EXPECT_THROW(dot(m, v * 0.5, {.out = v}), TypeError);
  dot(m, v, {.out = v});
  EXPECT_EQ(integers(v), Integers({2, 8}));
}

TEST_P(LibraryTest, MakesGrids) {
  const std::array axes{asarray({1, 2, 3}), asarray({7, 8})};
  const std::vector<Array> mesh = meshgrid(axes);
  EXPECT_EQ(integers(mesh[0]), Integers({1, 2, 3, 1, 2, 3}));
  EXPECT_EQ(integers(mesh[1]), Integers({7, 7, 7, 8, 8, 8}));
  mesh[1].assign(0);
  EXPECT_EQ(integers(axes[1]), Integers({7, 8}));
  const std::vector<Array> views =
      meshgrid(axes, {.copy = false, .sparse = true, .indexing = Indexing::IJ});
  EXPECT_EQ(views[0].shape(), Shape({3, 1}));
  views[1].assign(0);
  EXPECT_EQ(integers(axes[1]), Integers({0, 0}));
}

TEST_P(LibraryTest, ComparesWithinATolerance) {
  const Array a = asarray({1.0, 2.0});
  EXPECT_TRUE(allclose(a, a + 1e-6));
  EXPECT_FALSE(allclose(a, 1));
  EXPECT_TRUE(allclose(a, 1, 0, 1));
  EXPECT_FALSE(allclose(a * NAN, NAN));
  EXPECT_TRUE(allclose(a * NAN, NAN, 0, 0, true));
}

TEST_P(LibraryTest, SplitsIntoViews) {
  const auto contents = [](const std::vector<Array>& parts) {
    std::vector<Integers> values(parts.size());
    std::ranges::transform(parts, values.begin(), integers);
    return values;
  };
  using Parts = std::vector<Integers>;
  const Array a = counting({6});
  EXPECT_EQ(contents(split(a, 2)), Parts({{0, 1, 2}, {3, 4, 5}}));
  EXPECT_EQ(contents(split(a, {2})), Parts({{0, 1}, {2, 3, 4, 5}}));
  EXPECT_EQ(contents(split(a, {-2, 9})), Parts({{0, 1, 2, 3}, {4, 5}, {}}));
  EXPECT_EQ(contents(array_split(a, 4)), Parts({{0, 1}, {2, 3}, {4}, {5}}));
  EXPECT_THROW(split(a, 4), ValueError);
  EXPECT_THROW(split(a, 0), ValueError);
  EXPECT_THROW(split(a, 2, 1), AxisError);
  EXPECT_THROW(array_split(a, INT64_MAX), MemoryError);
  split(reshape(a, {2, 3}), 3, -1)[1].assign(9);
  EXPECT_EQ(integers(a), Integers({0, 9, 2, 3, 9, 5}));
}

TEST_P(LibraryTest, SeveralViewsWaitForTheirDependences) {
  const std::array axes{counting({2}), counting({3})};
  wait(axes);
  const runtime::Gate gate = runtime::gate();
  const std::vector<Array> mesh =
      meshgrid(axes, {.copy = false, .queue = Queue(), .depends = {gate.event}});
  for (const Array& x : mesh) EXPECT_EQ(x.event().status(), Event::Status::Pending);
  gate.open();
  EXPECT_EQ(integers(mesh[1]), Integers({0, 0, 1, 1, 2, 2}));
}

TEST_P(LibraryTest, AddsAndRemovesSlices) {
  const Array a = asarray({0, 5, 6, 0});
  EXPECT_EQ(integers(insert(a, asarray({3, 1}), asarray({8, 9}), 0)), Integers({0, 9, 5, 6, 8, 0}));
  EXPECT_EQ(integers(erase(a, slice({}, {}, 2), 0)), Integers({5, 0}));
  EXPECT_EQ(integers(trim_zeros(a, {.back = false})), Integers({5, 6, 0}));
  EXPECT_EQ(integers(resize(a, {6})), Integers({0, 5, 6, 0, 0, 5}));
}

TEST_P(LibraryTest, CombinesSets) {
  const Array a = asarray({4, 1, 4, 2});
  const Array b = asarray({3, 4});
  EXPECT_EQ(integers(union1d(a, b)), Integers({1, 2, 3, 4}));
  EXPECT_EQ(integers(intersect1d(a, b).values), Integers({4}));
  EXPECT_EQ(integers(setdiff1d(a, b)), Integers({1, 2}));
  EXPECT_EQ(integers(setxor1d(a, b)), Integers({1, 2, 3}));
}

TEST_P(LibraryTest, ChoosesAndFindsPlaces) {
  const Array a = counting({4});
  EXPECT_EQ(integers(choose(a % 2, std::array{a, -a})), Integers({0, -1, 2, -3}));
  EXPECT_EQ(integers(select(std::array{a > 2, a > 1}, std::array{-a, 5 * a}, a)),
            Integers({0, 1, 10, -3}));
  const std::vector<Array> indices = unravel_index(a, {2, 3});
  EXPECT_EQ(integers(ravel_multi_index(indices, {2, 3}, Order::F)), Integers({0, 2, 4, 1}));
  EXPECT_EQ(integers(histogram_bin_edges(2 * a, BinRule::Sturges)), Integers({0, 2, 4, 6}));
  EXPECT_EQ(integers(digitize(a, asarray({1, 3}))), Integers({0, 1, 1, 2}));
  place(a, a != 1, asarray({7, 8}));
  EXPECT_EQ(integers(a), Integers({7, 1, 8, 7}));
}

}  // namespace
}  // namespace striate
