#include "views/canvas/camera.h"

#include <algorithm>

#include "views/canvas/figure_painter.h"

namespace grapnel {
namespace {

constexpr double kViewMargin = 22;
constexpr double kReadingZoom = 0.9;

}  // namespace

QTransform Camera::toView(QSizeF view) const {
  return {zoom,
          0,
          0,
          zoom,
          std::round(view.width() / 2 - centre.x() * zoom),
          std::round(view.height() / 2 - centre.y() * zoom)};
}

QRectF Camera::area(QSizeF view) const {
  QRectF rect({}, view / zoom);
  rect.moveCenter(centre);
  return rect;
}

Camera Camera::fitting(const QRectF& rect, QSizeF view, double greatestZoom) {
  const auto fit = [](double room, double size) {
    return std::max(room - 2 * kViewMargin, kViewMargin) / std::max(size, 1.0);
  };
  return {rect.center(), std::min({fit(view.width(), rect.width()),
                                   fit(view.height(), rect.height()), greatestZoom})};
}

Camera Camera::firstView(const Scene& scene, QSizeF view) {
  const QRectF& bounds = scene.diagram->bounds();
  const Camera whole = fitting(bounds, view);
  const bool isGlanced = scene.diagram->boxes().size() <= kMostBoxesAtAGlance;
  if (whole.zoom >= (isGlanced ? kZoomForText : kZoomForSmallPrint)) return whole;
  const QRectF entrance = scene.entrance();
  const QSizeF shown = view / kReadingZoom;
  const double x =
      bounds.width() <= shown.width() * 0.75 ? bounds.center().x() : entrance.center().x();
  return {{x, entrance.top() - kViewMargin + shown.height() / 2}, kReadingZoom};
}

Camera Camera::following(const QRectF& rect, const QRectF& bounds, QSizeF view) const {
  const double fitZoom = std::max(fitting(rect, view).zoom, kZoomForDetails);
  if (zoom < kZoomForDetails)
    return Camera{rect.center(), std::min(kReadingZoom, fitZoom)}.keptTo(bounds, view);
  const double margin = kViewMargin / 2 / zoom;
  const QRectF shown = area(view).adjusted(margin, margin, -margin - kMinimapRoom / zoom, -margin);
  if (shown.contains(rect)) return *this;
  const bool fitsAcross = shown.left() <= rect.left() && rect.right() <= shown.right();
  const Camera moved{{fitsAcross ? centre.x() : rect.center().x(), rect.center().y()},
                     fitZoom < 1 ? std::min(zoom, fitZoom) : zoom};
  return moved.keptTo(bounds, view);
}

Camera Camera::afterFolding(const QRectF& rect, const QRectF& bounds, QSizeF view,
                            bool byZooming) const {
  if (const Camera whole = fitting(bounds, view); whole.zoom >= kZoomForSmallPrint) return whole;
  if (!byZooming) return *this;
  return Camera{rect.center() + (centre - rect.center()) * (zoom / kReadingZoom), kReadingZoom}
      .keptTo(bounds, view);
}

Camera Camera::keptTo(const QRectF& bounds, QSizeF view) const {
  const double reach = area(view).height() / 2 - 2 * kViewMargin;
  const auto [highest, lowest] = std::minmax({bounds.top() + reach, bounds.bottom() - reach});
  return {{centre.x(), std::clamp(centre.y(), highest, lowest)}, zoom};
}

Camera Camera::filledWith(const QRectF& bounds, QSizeF view) const {
  const QSizeF reach = (view / 2 - QSizeF(kViewMargin, kViewMargin)) / zoom;
  const auto kept = [](double middle, double low, double high) {
    return low < high ? std::clamp(middle, low, high) : (low + high) / 2;
  };
  return {{kept(centre.x(), bounds.left() + reach.width(), bounds.right() - reach.width()),
           kept(centre.y(), bounds.top() + reach.height(), bounds.bottom() - reach.height())},
          zoom};
}

Camera Camera::carriedOver(const Diagram& old, const Scene& next, QSizeF view,
                           std::optional<NodeId> anchor) const {
  double nearest = anchor ? 0 : HUGE_VAL;
  for (const int index : old.boxesIn(area(view))) {
    const Box& box = old.boxes()[index];
    const double distance = (box.rect.center() - centre).manhattanLength();
    if (distance >= nearest || !next.diagram->boxOf(box.id)) continue;
    nearest = distance;
    anchor = box.id;
  }
  const Box* from = anchor ? old.boxOf(*anchor) : nullptr;
  const Box* to = anchor ? next.diagram->boxOf(*anchor) : nullptr;
  if (!from || !to) return firstView(next, view);
  return {centre + to->rect.center() - from->rect.center(), zoom};
}

std::optional<QRectF> focusOn(const Scene& scene, NodeId lead, const std::vector<NodeId>& others) {
  constexpr QSizeF kNear(640, 440);
  constexpr std::size_t kMostNodes = 64;
  std::optional<QRectF> focus = scene.rectOf(lead);
  for (std::size_t i = 0; i < std::min(others.size(), kMostNodes); ++i) {
    const auto rect = scene.rectOf(others[i]);
    if (!rect) continue;
    const QRectF wider = focus ? focus->united(*rect) : *rect;
    if (wider.width() <= kNear.width() && wider.height() <= kNear.height()) focus = wider;
  }
  return focus;
}

std::optional<QRectF> focusOn(const Scene& scene, const Step& step) {
  std::vector<NodeId> touched;
  for (const Change& change : step.changes)
    if (change.redefines()) touched.push_back(change.id);
  return focusOn(scene, step.node->id, touched);
}

}  // namespace grapnel
