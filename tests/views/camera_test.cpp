#include "views/canvas/camera.h"

#include <gtest/gtest.h>

namespace grapnel::test {
namespace {

TEST(Camera, FollowsAStepOutFromUnderTheMinimap) {
  const QSizeF view(800, 600);
  const QRectF drawing(-2000, -2000, 4000, 4000);
  const Camera camera{{0, 0}, 1};
  const QRectF clear(100, 0, 180, 60);
  const QRectF covered(190, 0, 180, 60);
  EXPECT_EQ(camera.following(clear, drawing, view).centre, camera.centre);
  EXPECT_EQ(camera.following(covered, drawing, view).centre, covered.center());
}

}  // namespace
}  // namespace grapnel::test
