#include "views/canvas/minimap.h"

#include <QMouseEvent>
#include <QPainter>

#include "views/canvas/camera.h"
#include "views/theme.h"

namespace grapnel {
namespace {

constexpr int kMapMargin = 8;
constexpr double kLargestScale = 0.07;

}  // namespace

Minimap::Minimap(QWidget* parent) : QWidget(parent) {
  setCursor(Qt::PointingHandCursor);
  setAttribute(Qt::WA_Hover);
  hide();
}

void Minimap::setScene(const Scene& scene) {
  scene_ = scene;
  picture_ = {};
  fitInto(parentWidget()->rect());
}

void Minimap::setShownArea(const QRectF& area) {
  shown_ = area;
  setVisible(scene_.diagram && scene_.side != Scene::Side::Before &&
             !scene_.diagram->boxes().empty() && !area.contains(scene_.diagram->bounds()));
  update();
}

void Minimap::fitInto(const QRect& canvas) {
  const double graphHeight = scene_.diagram ? scene_.diagram->bounds().height() : 0;
  const int wanted = static_cast<int>(
      std::min(graphHeight * kLargestScale + 2 * kMapMargin, canvas.height() - 2.0 * kMapMargin));
  setGeometry(canvas.right() - kMinimapRoom, kMapMargin, kMinimapRoom - kMapMargin,
              std::max(wanted, 4 * kMapMargin));
  picture_ = {};
}

QTransform Minimap::toMap() const {
  const QRectF& bounds = scene_.diagram->bounds();
  return QTransform::fromTranslate(width() / 2.0, height() / 2.0)
      .scale(std::min((width() - 2.0 * kMapMargin) / bounds.width(), kLargestScale),
             (height() - 2.0 * kMapMargin) / bounds.height())
      .translate(-bounds.center().x(), -bounds.center().y());
}

void Minimap::redraw() {
  constexpr std::size_t kMostBoxes = 5000;
  picture_ = QPixmap(size() * devicePixelRatio());
  picture_.setDevicePixelRatio(devicePixelRatio());
  picture_.fill(Qt::transparent);
  QPainter painter(&picture_);
  const QTransform transform = toMap();
  const std::vector<Box>& boxes = scene_.diagram->boxes();
  for (std::size_t i = 0; i < boxes.size(); i += 1 + boxes.size() / kMostBoxes) {
    const auto figure = scene_.figureOf(boxes[i]);
    const QRectF rect = transform.mapRect(boxes[i].rect);
    if (figure)
      painter.fillRect(
          QRectF(rect.topLeft(), rect.size().expandedTo({1, 1})),
          Theme::of(figure->node ? figure->node->op->category : Category::Input).lighter(135));
  }
}

bool Minimap::coversNodes() const {
  const double scale = shown_.width() / parentWidget()->width();
  return !scene_.diagram
              ->boxesIn({shown_.topLeft() + pos().toPointF() * scale, size().toSizeF() * scale})
              .empty();
}

void Minimap::paintEvent(QPaintEvent* /*event*/) {
  if (picture_.isNull()) redraw();
  constexpr double kFaint = 0.2;
  QPainter painter(this);
  if (coversNodes() && !underMouse()) painter.setOpacity(kFaint);
  painter.setRenderHint(QPainter::Antialiasing);
  const QRectF frame = QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5);
  painter.setPen(theme().border);
  painter.setBrush(theme().surface);
  painter.drawRoundedRect(frame, 6, 6);
  painter.drawPixmap(0, 0, picture_);

  QColor wash = theme().accent;
  wash.setAlphaF(0.18F);
  painter.setPen(theme().accent);
  painter.setBrush(wash);
  painter.drawRoundedRect(
      toMap().mapRect(shown_).adjusted(-1, -2, 1, 2) & frame.adjusted(2, 2, -2, -2), 3, 3);
}

void Minimap::mouseMoveEvent(QMouseEvent* event) {
  // A tall graph's scale is too small for QTransform to invert.
  const QTransform map = toMap();
  emit pointedAt({(event->position().x() - map.dx()) / map.m11(),
                  (event->position().y() - map.dy()) / map.m22()});
}

}  // namespace grapnel
