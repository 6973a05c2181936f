#include "views/canvas/spotlight.h"

#include <QPainterPath>

#include "views/theme.h"

namespace grapnel {

void paintSpotlight(QPainter& painter, const Scene& scene, const Selection& selection,
                    const QRectF& area) {
  constexpr QMarginsF kHalo(14, 12, 14, 12);
  constexpr double kRounding = 16;
  // So many are no longer one thing to point at.
  constexpr std::size_t kMostLit = 100;
  if (selection.empty()) return;
  std::vector<QRectF> lit;
  for (const Figure& figure : scene.figuresIn(area))
    if (selection.contains(figure.id)) lit.push_back(figure.rect);
  // A weight has no figure, and a node may be one of many in a closed group.
  if (const auto host = scene.rectOf(*selection.begin()); host && host->intersects(area))
    lit.push_back(*host);
  if (lit.empty() || lit.size() > kMostLit) return;

  QPainterPath holes;
  holes.setFillRule(Qt::WindingFill);
  for (const QRectF& rect : lit) holes.addRoundedRect(rect + kHalo, kRounding, kRounding);
  QPainterPath shade = holes.simplified();
  shade.addRect(area.united(shade.boundingRect()) + kHalo);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.fillPath(shade, theme().dark ? QColor(0, 0, 0, 140) : QColor(30, 44, 96, 58));
}

}  // namespace grapnel
