#include "views/canvas/frames.h"

#include <algorithm>
#include <map>

namespace grapnel {
namespace {

constexpr QMarginsF kPadding(11, 22, 11, 12);

// Asks only about the area that the frame would gain, so a long frame costs no more per box.
// `taken` holds the frames so far, and the room for one around each box, by group.
bool canGrow(const Strips& taken, const Frame& frame, const QRectF& wider) {
  const QRectF& old = frame.rect;
  const QRectF gains[] = {{QPointF(wider.left(), old.bottom()), wider.bottomRight()},
                          {wider.topLeft(), old.bottomLeft()},
                          {old.topRight(), wider.bottomRight()}};
  const auto isStranger = [&](int group) { return group != frame.group; };
  return std::ranges::none_of(gains, [&](const QRectF& gain) {
    return !gain.isEmpty() && std::ranges::any_of(taken.find(gain), isStranger);
  });
}

}  // namespace

std::vector<Frame> frameOpenGroups(const Diagram& diagram) {
  constexpr std::size_t kFramesTried = 4;
  std::map<int, std::vector<Frame>> held;
  for (const Box& box : diagram.boxes())
    if (const int group = diagram.openGroupAround(box); group > 0)
      held[group].push_back({group, box.id, box.rect + kPadding});
  if (held.empty()) return {};
  Strips taken;
  for (const Box& box : diagram.boxes()) {
    const int group = diagram.openGroupAround(box);
    taken.insert(group, group > 0 ? box.rect + kPadding : box.rect);
  }

  std::vector<Frame> frames;
  for (auto& [group, singles] : held) {
    std::ranges::sort(singles, {}, [&](const Frame& single) {
      return std::tuple(diagram.columnOf(single.rect), single.rect.top(), single.rect.left());
    });
    const std::size_t first = frames.size();
    for (const Frame& single : singles) {
      const auto recent = std::span(frames).last(std::min(frames.size() - first, kFramesTried));
      const auto host = std::ranges::find_if(recent, [&](const Frame& frame) {
        return diagram.columnOf(frame.rect) == diagram.columnOf(single.rect) &&
               canGrow(taken, frame, frame.rect | single.rect);
      });
      if (host == recent.end()) {
        frames.push_back(single);
      } else {
        host->rect |= single.rect;
      }
    }
    for (const Frame& frame : std::span(frames).subspan(first)) taken.insert(group, frame.rect);
  }
  return frames;
}

QRectF titleOf(const Frame& frame) {
  return {frame.rect.topLeft(), QSizeF(frame.rect.width(), kPadding.top() - 2)};
}

}  // namespace grapnel
