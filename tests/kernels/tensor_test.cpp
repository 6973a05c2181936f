#include "kernels/tensor.h"

#include <cmath>
#include <numeric>

#include "kernels/timing.h"
#include "kernels/transpose.h"
#include "kernels/view.h"
#include "tests/support/errors.h"

namespace grapnel::test {
namespace {

Tensor vectorOf(const std::vector<double>& values) {
  return Tensor::of(DType::Float32, {std::ssize(values)}, values);
}

TEST(Tensor, RefusesASizeThatNoMemoryHolds) {
  EXPECT_THAT(errorFrom([] { return Tensor(DType::Float32, {1 << 30, 1 << 30, 1 << 30}); }),
              HasSubstr("memory"));
}

TEST(Tensor, RoundsToNarrowFloatsAndSaturatesIntegers) {
  EXPECT_THAT(vectorOf({1.005, 70000}).cast(DType::BFloat16).toDoubles(),
              ElementsAre(1.0078125, 70144));
  EXPECT_THAT(vectorOf({-3, 2.9, 1e9}).cast(DType::UInt8).toDoubles(), ElementsAre(0, 2, 255));
}

TEST(RelativeError, LetsNoNanAndNoOtherShapePass) {
  EXPECT_DOUBLE_EQ(relativeError(vectorOf({1, 7}), vectorOf({1, 8})), 0.125);
  EXPECT_EQ(relativeError(vectorOf({NAN, 8}), vectorOf({NAN, 8})), 0);
  EXPECT_EQ(relativeError(vectorOf({NAN, 8}), vectorOf({1, 8})), INFINITY);
  EXPECT_EQ(relativeError(vectorOf({1}), vectorOf({1, 1})), INFINITY);
}

TEST(Transpose, TakesAnyPermutation) {
  const Tensor from = vectorOf({0, 1, 2, 3, 4, 5, 6, 7}).reshaped({2, 2, 2});
  EXPECT_THAT(transpose(from, {2, 1, 0}).toDoubles(), ElementsAre(0, 4, 2, 6, 1, 5, 3, 7));
  EXPECT_THAT(transpose(from.cast(DType::Int64), {0, 2, 1}).toDoubles(),
              ElementsAre(0, 2, 1, 3, 4, 6, 5, 7));
  EXPECT_THAT(errorFrom([&] { transpose(from, {0, 0, 1}); }), HasSubstr("permutation"));
}

TEST(View, BroadcastsAlongRowsOfAnyLength) {
  for (const DType dtype : {DType::UInt8, DType::Float16, DType::Float32, DType::Int64}) {
    for (const std::int64_t length : {1, 64, 65, 128, 1000}) {
      const Tensor column = vectorOf({3, 5}).cast(dtype).reshaped({2, 1});
      std::vector<double> expected(length, 3);
      expected.resize(2 * length, 5);
      EXPECT_EQ(View(column).broadcastTo({2, length}).copy().toDoubles(), expected);
    }
  }
}

TEST(Layout, PermutesInFourAndFiveDimensions) {
  EXPECT_THAT(permutationInto(Layout::ChannelsFirst, 4), ElementsAre(0, 3, 1, 2));
  EXPECT_THAT(permutationInto(Layout::ChannelsLast, 5), ElementsAre(0, 2, 3, 4, 1));
  EXPECT_THAT(permuted({1, 2, 3, 4, 5, 6, 7, 8}, {0, 3, 1, 2}, 2),
              ElementsAre(1, 2, 7, 8, 3, 4, 5, 6));
  EXPECT_EQ(toString(Layout::ChannelsFirst, 5), "NCDHW");
}

TEST(Timing, LeavesOutTheWarmUpAndShrugsOffOutliers) {
  int calls = 0;
  const Stopwatch scripted = [&](int repeats) {
    ++calls;
    return repeats * (calls <= 2 || calls == 5 ? 500.0 : 2.0);
  };
  const Timing timing = measure(std::array{scripted}, {}).front();
  EXPECT_EQ(timing.medianMs, 2);
  EXPECT_EQ(timing.spreadMs, 0);
  EXPECT_EQ(summarize({5, 1, 4, 2, 3}).spreadMs, 1);
}

TEST(Timing, DistrustsSteadySamplesIfThreadsWaitedForACore) {
  const std::array<Stopwatch, 1> steady{[](int repeats) { return 2.0 * repeats; }};
  EXPECT_TRUE(measure(steady, {.waitedMs = [] { return 0.0; }}).front().trusted());
  const Timing busy =
      measure(steady,
              {.budgetMs = 0, .waitedMs = [waited = 0.0]() mutable { return waited += 1e6; }})
          .front();
  EXPECT_TRUE(busy.contended);
  EXPECT_FALSE(busy.trusted());
}

TEST(Timing, BoundsTheMedianByTheRanksOfTheBinomial) {
  std::vector<double> samples(101);
  std::iota(samples.begin(), samples.end(), 0);
  const Timing timing = summarize(samples);
  EXPECT_NEAR(timing.lowMs, 40, 0.5);
  EXPECT_NEAR(timing.highMs, 60, 0.5);
  EXPECT_FALSE(timing.trusted());
}

TEST(Timing, EmptiesTheCachesBeforeEachColdSample) {
  int evictions = 0;
  const Stopwatch steady = [](int repeats) { return repeats * 0.001; };
  const Timing timing = measure(std::array{steady}, {.evictCaches = [&] { ++evictions; }}).front();
  EXPECT_EQ(evictions, timing.samples);
}

}  // namespace
}  // namespace grapnel::test
