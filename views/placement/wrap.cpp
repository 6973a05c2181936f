#include "views/placement/wrap.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace grapnel {
namespace {

// Between a column and the lines that go round it, and between two such lines.
constexpr double kClearance = 24;
constexpr double kLane = 8;

// A height at which the drawing can be cut, with the routes that pass it from right to left.
struct Cut {
  double y = 0;
  std::vector<std::size_t> routes;
};

// The first point below that height.
qsizetype firstBelow(const Route& route, double y) {
  return std::ranges::upper_bound(route.points, y, {}, &QPointF::y) - route.points.begin();
}

// Unset where a route is inside a row there, as one of a graph beside it may be.
std::optional<Cut> cutAt(const Placement& placement, double y) {
  Cut cut{y};
  for (std::size_t index = 0; index < placement.routes.size(); ++index) {
    const Route& route = placement.routes[index];
    if (route.withheld || y < route.points.front().y() || y > route.points.back().y()) continue;
    if (firstBelow(route, y) % 2 != 0) return std::nullopt;
    cut.routes.push_back(index);
  }
  std::ranges::stable_sort(cut.routes, std::greater(), [&](std::size_t index) {
    const Route& route = placement.routes[index];
    return route.points[firstBelow(route, y) - 1].x();
  });
  return cut;
}

std::vector<Cut> cutsBetweenRows(const Placement& placement) {
  std::vector<QRectF> boxes = placement.boxes;
  std::ranges::sort(boxes, {}, &QRectF::top);
  std::vector<Cut> cuts;
  for (double bottom = boxes[0].bottom(); const QRectF& box : boxes) {
    if (const auto cut =
            box.top() > bottom ? cutAt(placement, (bottom + box.top()) / 2) : std::nullopt)
      cuts.push_back(*cut);
    bottom = std::max(bottom, box.bottom());
  }
  return cuts;
}

QRectF boundsOf(const Placement& placement) {
  QRectF bounds;
  for (const QRectF& box : placement.boxes) bounds |= box;
  for (const Route& route : placement.routes) bounds |= route.points.boundingRect();
  return bounds;
}

// For columns of about one height, where few routes pass.
std::vector<Cut> chooseCuts(const std::vector<Cut>& all, const QRectF& bounds, int columns) {
  constexpr double kCostOfRoute = 30;
  std::vector<Cut> chosen;
  double top = bounds.top();
  for (auto first = all.begin(); columns > 1 && first != all.end(); --columns) {
    const double even = top + (bounds.bottom() - top) / columns;
    const auto best = std::ranges::min_element(first, all.end(), {}, [&](const Cut& cut) {
      return std::abs(cut.y - even) + kCostOfRoute * static_cast<double>(cut.routes.size());
    });
    top = chosen.emplace_back(*best).y;
    first = best + 1;
  }
  return chosen;
}

class Wrapper {
 public:
  Wrapper(const Placement& tall, std::vector<Cut> cuts, double rowGap)
      : tall_(tall), cuts_(std::move(cuts)), rowGap_(rowGap), extents_(cuts_.size() + 1) {
    for (const QRectF& box : tall.boxes) extents_[columnAt(box.top())] |= box;
    for (const Route& route : tall.routes)
      for (const QPointF point : route.points)
        extents_[columnAt(point.y())] |= QRectF(point, QSizeF(1, 0));
    for (double left = 0; const QRectF& extent : extents_) {
      const std::size_t column = shifts_.size();
      shifts_.push_back(QPointF(left, 0) - extent.topLeft());
      const auto lanes = column < cuts_.size() ? cuts_[column].routes.size() : 0;
      left += extent.width() + 2 * kClearance + kLane * (static_cast<double>(lanes) - 1);
    }
  }

  Placement run() const {
    Placement result;
    for (const QRectF& box : tall_.boxes)
      result.boxes.push_back(box.translated(shifts_[columnAt(box.top())]));
    for (std::size_t index = 0; index < tall_.routes.size(); ++index)
      result.routes.push_back(moved(index));
    for (std::size_t column = 1; column < extents_.size(); ++column)
      result.columnLefts.push_back(extents_[column].left() + shifts_[column].x());
    return result;
  }

 private:
  std::size_t columnAt(double y) const {
    return std::ranges::upper_bound(cuts_, y, {}, &Cut::y) - cuts_.begin();
  }

  Route moved(std::size_t index) const {
    const Route& tall = tall_.routes[index];
    Route route{.withheld = tall.withheld};
    for (std::size_t column = columnAt(tall.points.front().y());
         const QPointF point : tall.points) {
      const std::size_t next = columnAt(point.y());
      const QPointF to = point + shifts_[next];
      if (next != column && !tall.withheld) goRound(route, index, column, to.x());
      route.points << to;
      column = next;
    }
    return route;
  }

  // Under the column, up its right side and over to the next. The lines nest, and so do not cross.
  void goRound(Route& route, std::size_t index, std::size_t column, double toX) const {
    const std::vector<std::size_t>& passing = cuts_[column].routes;
    const auto place = std::ranges::find(passing, index);
    const double inside = kLane * static_cast<double>(place - passing.begin());
    const double outside = kLane * static_cast<double>(passing.end() - place - 1);
    const QPointF corner = extents_[column].bottomRight() + shifts_[column];
    const double foot = corner.y() + kClearance + inside;
    const double side = corner.x() + kClearance + inside;
    const double head = -rowGap_ - outside;
    route.points << QPointF(route.points.back().x(), foot) << QPointF(side, foot)
                 << QPointF(side, head) << QPointF(toX, head);
    route.wraps = true;
  }

  const Placement& tall_;
  std::vector<Cut> cuts_;
  double rowGap_;
  std::vector<QRectF> extents_;
  std::vector<QPointF> shifts_;
};

}  // namespace

Placement wrapped(Placement placement, QSizeF view, double rowGap) {
  constexpr double kLargeEnough = 0.85;
  constexpr double kWorthAColumn = 1.06;
  constexpr int kMostColumns = 12;
  if (placement.boxes.empty()) return placement;
  const auto zoomFor = [&](const Placement& one) {
    const QRectF bounds = boundsOf(one);
    return std::min(view.width() / bounds.width(), view.height() / bounds.height());
  };
  const Placement tall = placement;
  const std::vector<Cut> cuts = cutsBetweenRows(tall);
  for (int columns = 2; columns <= kMostColumns && zoomFor(placement) < kLargeEnough; ++columns)
    if (Placement other = Wrapper(tall, chooseCuts(cuts, boundsOf(tall), columns), rowGap).run();
        zoomFor(other) > kWorthAColumn * zoomFor(placement))
      placement = std::move(other);
  return placement;
}

}  // namespace grapnel
