#include "kernels/moments.h"

#include <random>

#include "tests/support/errors.h"

namespace grapnel::test {
namespace {

// Its second channel is twice its first, and its third has nothing in common with them.
Tensor threeChannels(std::int64_t places) {
  std::mt19937 random(places);
  std::normal_distribution<float> normal;
  Tensor x(DType::Float32, {1, 3, places});
  auto* values = x.data<float>();
  for (std::int64_t place = 0; place < places; ++place) {
    values[place] = normal(random);
    values[places + place] = 2 * values[place];
    values[2 * places + place] = normal(random);
  }
  return x;
}

TEST(ChannelMoments, HandsAnErrorOnToTheChannelThatCanMakeUpForIt) {
  ChannelMoments moments;
  for (std::int64_t places = 1000; places < 1020; ++places) moments.add(threeChannels(places), 1);
  const std::vector<double> shares = moments.sharesOfErrors(0, 3).toDoubles();
  EXPECT_NEAR(shares[1], 0.5, 0.01);
  EXPECT_NEAR(shares[2], 0, 0.05);
  EXPECT_NEAR(shares[5], 0, 0.1);
}

TEST(ChannelMoments, HandsNothingOnWhereTheSamplesAreAllZero) {
  ChannelMoments moments;
  moments.add(Tensor::filled(DType::Float32, {8, 2}, 0), 1);
  EXPECT_THAT(moments.sharesOfErrors(0, 2).toDoubles(), ElementsAre(1, 0, 0, 1));
}

}  // namespace
}  // namespace grapnel::test
