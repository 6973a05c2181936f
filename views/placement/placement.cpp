#include "views/placement/placement.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "views/placement/columns.h"
#include "views/placement/ranks.h"

namespace grapnel {
namespace {

constexpr double kGraphGap = 70;
constexpr double kPortMargin = 26;
constexpr double kPortSpacing = 60;

// The longest link to draw in full: as long as the waypoints stay in proportion to the boxes.
int longestSpan(const std::vector<int>& ranks, const std::vector<Link>& links) {
  constexpr std::int64_t kWaypointsPerBox = 3;
  constexpr std::int64_t kFreeWaypoints = 300;
  for (const int longest : {160, 32, 16, 8}) {
    // A few long skip connections read well, but a bundle of them does not.
    const std::int64_t perBox = longest > 32 ? kWaypointsPerBox - 1 : kWaypointsPerBox;
    std::int64_t waypoints = 0;
    for (const Link& link : links) {
      const int span = ranks[link.to] - ranks[link.from];
      if (span > 1 && span <= longest) waypoints += span - 1;
    }
    if (waypoints <= kFreeWaypoints + perBox * std::ssize(ranks)) return longest;
  }
  return 2;
}

// One end of a route, and the x towards which the route goes from there.
struct End {
  int route;
  double toward;
};

class Placer {
 public:
  Placer(const std::vector<QSizeF>& sizes, const std::vector<Link>& links, Spacing spacing)
      : sizes_(sizes), links_(links), spacing_(spacing) {
    const std::vector<int> ranks = assignRanks(static_cast<int>(sizes.size()), links);
    for (std::size_t box = 0; box < sizes.size(); ++box)
      items_.push_back({ranks[box], qRound(sizes[box].width())});
    const int longest = longestSpan(ranks, links);
    for (const Link& link : links) {
      const int span = ranks[link.to] - ranks[link.from];
      firstWaypoints_.push_back(span >= 1 && span <= longest ? addWaypoints(link) : kWithheld);
    }
    rects_.resize(items_.size());
    rowSpans_.resize(items_.size());
  }

  Placement run(const Progress& progress) {
    Partition connected(items_.size());
    for (int item = 0; item < std::ssize(items_); ++item)
      for (const int feeder : items_[item].feeders) connected.join(item, feeder);
    std::vector<Island> islands;
    Columns columns(items_, progress);
    for (std::vector<int>& members : connected.sets())
      islands.push_back(arrange(std::move(members), columns));
    pack(islands);

    Placement placement{{rects_.begin(), rects_.begin() + std::ssize(sizes_)}, {}};
    for (std::size_t link = 0; link < links_.size(); ++link)
      placement.routes.push_back(route(link));
    spreadEnds(placement);
    return placement;
  }

 private:
  static constexpr int kWithheld = -1;

  // A connected graph.
  struct Island {
    std::vector<int> items;
    QRectF bounds;
  };

  int addWaypoints(const Link& link) {
    const int first = static_cast<int>(items_.size());
    int previous = link.from;
    while (items_[previous].row + 1 < items_[link.to].row) {
      items_.push_back({items_[previous].row + 1, spacing_.waypointWidth, true, {previous}});
      previous = static_cast<int>(items_.size()) - 1;
    }
    items_[link.to].feeders.push_back(previous);
    return first;
  }

  double heightOf(int item) const { return items_[item].waypoint ? 0 : sizes_[item].height(); }

  Island arrange(std::vector<int> members, Columns& columns) {
    int top = INT_MAX;
    for (const int item : members) top = std::min(top, items_[item].row);
    std::vector<std::vector<int>> rows;
    for (const int item : members) {
      rows.resize(std::max<std::size_t>(rows.size(), items_[item].row - top + 1));
      rows[items_[item].row - top].push_back(item);
    }
    columns.arrange(rows);

    Island island{std::move(members), {}};
    double y = 0;
    for (const std::vector<int>& row : rows) {
      double height = 0;
      for (const int item : row) height = std::max(height, heightOf(item));
      for (const int item : row) {
        rects_[item] = {std::round(items_[item].x) - items_[item].width / 2.0,
                        y + std::round((height - heightOf(item)) / 2),
                        static_cast<double>(items_[item].width), heightOf(item)};
        rowSpans_[item] = {y, y + height};
        island.bounds |= rects_[item];
      }
      y += height + spacing_.rowGap;
    }
    return island;
  }

  // The largest graph stands on the left, and the others fill columns beside it.
  void pack(std::vector<Island>& islands) {
    std::ranges::stable_sort(islands, std::greater(),
                             [](const Island& island) { return island.items.size(); });
    double area = 0;
    double limit = 0;
    for (const Island& island : islands) {
      area += (island.bounds.width() + kGraphGap) * (island.bounds.height() + kGraphGap);
      limit = std::max(limit, island.bounds.height());
    }
    limit = std::max(limit, std::sqrt(area) * 0.8);
    QPointF corner;
    double columnWidth = 0;
    for (const Island& island : islands) {
      const bool besideLargest = &island == islands.data() + 1;
      if (corner.y() > 0 && (besideLargest || corner.y() + island.bounds.height() > limit))
        corner = {corner.x() + std::exchange(columnWidth, 0) + kGraphGap, 0};
      const QPointF shift = corner - island.bounds.topLeft();
      for (const int item : island.items) {
        rects_[item].translate(shift);
        rowSpans_[item] = {rowSpans_[item].first + shift.y(), rowSpans_[item].second + shift.y()};
      }
      columnWidth = std::max(columnWidth, island.bounds.width());
      corner.ry() += island.bounds.height() + kGraphGap;
    }
  }

  // Each item adds two points, so that every second stretch crosses the gap between two rows.
  Route route(std::size_t index) const {
    const Link& link = links_[index];
    Route result{{}, firstWaypoints_[index] == kWithheld};
    const auto pass = [&](int item, double top, double bottom) {
      result.points << QPointF(rects_[item].center().x(), top)
                    << QPointF(rects_[item].center().x(), bottom);
    };
    pass(link.from, rects_[link.from].bottom(), rowSpans_[link.from].second);
    const int waypoints = result.withheld ? 0 : items_[link.to].row - items_[link.from].row - 1;
    for (int item = firstWaypoints_[index]; item < firstWaypoints_[index] + waypoints; ++item)
      pass(item, rowSpans_[item].first, rowSpans_[item].second);
    pass(link.to, rowSpans_[link.to].first, rects_[link.to].top());
    return result;
  }

  // Each route meets its box on the side that it comes from, and apart from the others.
  static std::vector<double> spread(std::vector<End>& ends, const QRectF& box) {
    std::ranges::stable_sort(ends, {}, &End::toward);
    const double reach = std::max(box.width() / 2 - kPortMargin, 0.0);
    const double middle = box.center().x();
    const double spacing =
        std::min(kPortSpacing, 2 * reach / std::max(static_cast<double>(ends.size()) - 1, 1.0));
    std::vector<double> xs;
    for (const End& end : ends) {
      const double wanted = ends.size() == 1 && std::isfinite(end.toward) ? middle : end.toward;
      const double left = xs.empty() ? middle - reach : xs.back() + spacing;
      const double right =
          middle + reach - spacing * static_cast<double>(ends.size() - 1 - xs.size());
      xs.push_back(std::max(left, std::min(wanted, right)));
    }
    return xs;
  }

  void spreadEnds(Placement& placement) const {
    for (const bool leaving : {true, false}) {
      std::vector<std::vector<End>> ends(sizes_.size());
      for (int i = 0; i < std::ssize(links_); ++i) {
        const Route& route = placement.routes[i];
        const double stubSide = leaving ? HUGE_VAL : -HUGE_VAL;
        const double toward = route.points[leaving ? 2 : route.points.size() - 3].x();
        ends[leaving ? links_[i].from : links_[i].to].push_back(
            {i, route.withheld ? stubSide : toward});
      }
      for (std::size_t box = 0; box < ends.size(); ++box) {
        const std::vector<double> xs = spread(ends[box], rects_[box]);
        for (std::size_t i = 0; i < xs.size(); ++i) {
          QPolygonF& points = placement.routes[ends[box][i].route].points;
          const auto first = leaving ? 0 : points.size() - 2;
          points[first].rx() = points[first + 1].rx() = xs[i];
        }
      }
    }
  }

  const std::vector<QSizeF>& sizes_;
  const std::vector<Link>& links_;
  Spacing spacing_;
  // The boxes, and after them the waypoints.
  std::vector<Item> items_;
  std::vector<int> firstWaypoints_;
  std::vector<QRectF> rects_;
  // The top and the bottom of each item's row.
  std::vector<std::pair<double, double>> rowSpans_;
};

}  // namespace

Placement place(const std::vector<QSizeF>& sizes, const std::vector<Link>& links,
                const Progress& progress, Spacing spacing) {
  return Placer(sizes, links, spacing).run(progress);
}

}  // namespace grapnel
