#include "views/slides/slide.h"

namespace grapnel {

SlideLayout::SlideLayout(const ShownPage& slide) {
  constexpr int kStoryWidth = 330;
  constexpr int kBesideWidth = 290;
  constexpr int kMostBelow = 280;
  story = {0, 0, kStoryWidth, kFrame.height()};
  QRect rest(QPoint(kStoryWidth, 0), kFrame - QSize(kStoryWidth, 0));
  if (!slide.beside.isNull()) {
    rest.setWidth(rest.width() - kBesideWidth);
    beside = {rest.topRight() + QPoint(1, 0),
              slide.beside.size().scaled(kBesideWidth, kFrame.height(), Qt::KeepAspectRatio)};
  }
  if (!slide.below.isNull()) {
    const QSize size = slide.below.size().scaled(rest.width(), kMostBelow, Qt::KeepAspectRatio);
    rest.setHeight(rest.height() - size.height());
    below = {rest.bottomLeft() + QPoint(0, 1), size};
  }
  const auto count = static_cast<int>(slide.drawings.size());
  drawings.reserve(count);
  for (int index = 0; index < count; ++index)
    drawings.emplace_back(rest.left() + index * rest.width() / count, 0, rest.width() / count,
                          rest.height());
}

}  // namespace grapnel
