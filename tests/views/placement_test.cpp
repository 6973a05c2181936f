#include "views/placement/placement.h"

#include <random>

#include "tests/support/errors.h"
#include "views/placement/wrap.h"

namespace grapnel::test {
namespace {

void expectApart(const Placement& placement) {
  for (std::size_t i = 0; i < placement.boxes.size(); ++i)
    for (std::size_t j = 0; j < i; ++j)
      ASSERT_FALSE(placement.boxes[i].intersects(placement.boxes[j])) << i << " and " << j;
}

TEST(Placement, KeepsBoxesApartAndRunsEachLinkDownBetweenItsEnds) {
  std::mt19937 random(11);
  for (int trial = 0; trial < 20; ++trial) {
    std::vector<QSizeF> sizes(2 + random() % 150);
    for (QSizeF& size : sizes)
      size = QSize(static_cast<int>(60 + random() % 140), static_cast<int>(20 + random() % 50));
    std::vector<Link> links;
    for (int to = 1; to < std::ssize(sizes); ++to)
      for (auto count = random() % 3; count > 0; --count)
        links.push_back({std::max(0, to - 1 - static_cast<int>(random() % 9)), to});
    const Placement placement = place(sizes, links);
    expectApart(placement);
    for (std::size_t i = 0; i < links.size(); ++i) {
      const QPolygonF& points = placement.routes[i].points;
      EXPECT_TRUE(placement.boxes[links[i].from].contains(points.front()));
      EXPECT_TRUE(placement.boxes[links[i].to].contains(points.back()));
      EXPECT_TRUE(std::ranges::is_sorted(points, {}, &QPointF::y));
    }
  }
}

TEST(Placement, WrapsATallDrawingWithItsRoutesAroundTheBoxes) {
  std::mt19937 random(5);
  for (int trial = 0; trial < 20; ++trial) {
    const std::vector<QSizeF> sizes(15 + random() % 40, QSizeF(200, 50));
    std::vector<Link> links;
    for (int to = 1; to < std::ssize(sizes); ++to) {
      links.push_back({to - 1, to});
      if (to > 4 && random() % 4 == 0)
        links.push_back({to - 2 - static_cast<int>(random() % 3), to});
    }
    const Placement placement = wrapped(place(sizes, links), {900, 680}, kRowGap);
    expectApart(placement);
    QRectF bounds;
    for (const QRectF& box : placement.boxes) bounds |= box;
    EXPECT_THAT(bounds.width() / bounds.height(),
                testing::AllOf(testing::Gt(0.5), testing::Lt(2.5)));
    for (std::size_t i = 0; i < links.size(); ++i) {
      const QPolygonF& points = placement.routes[i].points;
      EXPECT_TRUE(placement.boxes[links[i].from].contains(points.front()));
      EXPECT_TRUE(placement.boxes[links[i].to].contains(points.back()));
      for (qsizetype end = 1; end < points.size(); ++end)
        for (const QRectF& box : placement.boxes)
          ASSERT_FALSE(
              box.adjusted(1, 1, -1, -1)
                  .intersects(
                      QRectF(points[end - 1], points[end]).normalized().adjusted(0, 0, 0.1, 0.1)));
    }
  }
}

TEST(Placement, PutsAChainOnOneLineAndWithholdsTheLinkThatClosesALoop) {
  const Placement placement = place(std::vector(3, QSizeF(100, 40)), {{0, 1}, {1, 2}, {2, 1}});
  EXPECT_EQ(placement.boxes[0].left(), placement.boxes[2].left());
  EXPECT_FALSE(placement.routes[1].withheld);
  EXPECT_TRUE(placement.routes[2].withheld);
}

TEST(Placement, TakesMoreSiblingsThanGraphvizIsGiven) {
  constexpr int kSiblings = 1500;
  std::vector<Link> links;
  for (int i = 1; i <= kSiblings; ++i) links.push_back({0, i});
  expectApart(place(std::vector(kSiblings + 1, QSizeF(100, 40)), links));
}

}  // namespace
}  // namespace grapnel::test
