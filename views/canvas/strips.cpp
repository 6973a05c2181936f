#include "views/canvas/strips.h"

#include <algorithm>

namespace grapnel {
namespace {

std::size_t stripAt(double y) {
  constexpr double kStripHeight = 1024;
  return static_cast<std::size_t>(std::max(y, 0.0) / kStripHeight);
}

}  // namespace

void Strips::insert(int index, const QRectF& rect) {
  for (std::size_t strip = stripAt(rect.top()); strip <= stripAt(rect.bottom()); ++strip)
    strips_[strip].push_back({index, rect});
}

std::vector<int> Strips::find(const QRectF& area) const {
  std::vector<int> found;
  const auto end = strips_.upper_bound(stripAt(area.bottom()));
  for (auto strip = strips_.lower_bound(stripAt(area.top())); strip != end; ++strip)
    for (const Entry& entry : strip->second)
      if (entry.rect.intersects(area)) found.push_back(entry.index);
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

}  // namespace grapnel
