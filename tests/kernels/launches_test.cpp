#include "kernels/cuda/launches.h"

#include <gtest/gtest.h>

#include "kernels/cuda/session.h"

namespace grapnel::cuda {
namespace {

TEST(Launches, FillTheirWavesOfResidentBlocks) {
  // Rounding 396 / 8 up would leave four blocks for a second wave.
  EXPECT_EQ(splitsFor(8, 1, 1000, 396), 45);
  // One split would fill two waves to 65%.
  EXPECT_EQ(splitsFor(512, 1, 1000, 396), 3);
  EXPECT_EQ(splitsFor(8, 1, 10, 396), 10);
  EXPECT_EQ(splitsFor(8, 60, 10, 396), 60);
}

TEST(Launches, LoadSmallPlanesInPacks) {
  const Grid grid = planGrid(
      {.channels = 2048, .images = 32, .groups = 2048, .length = 49, .width = 1}, 4, 4, 396);
  EXPECT_EQ(grid.columns, 2048 * 49 / 4);
  EXPECT_EQ(grid.images, 32);
}

TEST(Launches, RefuseWhatThirtyTwoBitsCannotCount) {
  EXPECT_THROW(
      planGrid({.channels = 3, .images = 1, .groups = 1, .length = Index{3} << 31, .width = 3}, 1,
               4, 396),
      Error);
}

TEST(Launches, CutAThinMatrixIntoThinTiles) {
  constexpr Index kPixels = 1 << 16;
  EXPECT_EQ((Transpose<float>{nullptr, nullptr, 1, kPixels, 3}.blocks()), kPixels / 256);
  EXPECT_EQ((Transpose<float>{nullptr, nullptr, 1, 3, kPixels}.blocks()), kPixels / 256);
}

TEST(Session, KeepsResultsOnTheGpuAndCountsOnlyTheTransfersAtItsEnds) {
  const Tensor input(DType::Float32, {4});
  const Tensor inner(DType::Float32, {4});
  std::byte memory{};
  {
    Session session;
    EXPECT_EQ(Session::current(), &session);
    EXPECT_EQ(session.read(input), nullptr);
    session.add({.download = [] { return 100.0; }, .uploadMs = 1}, {{inner, &memory}});
    EXPECT_EQ(session.read(inner.reshaped({2, 2})), &memory);
    session.add({.download = [] { return 10.0; }}, {});
    EXPECT_EQ(session.transferMs(), 11);
  }
  EXPECT_EQ(Session::current(), nullptr);
}

}  // namespace
}  // namespace grapnel::cuda
