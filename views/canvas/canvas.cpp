#include "views/canvas/canvas.h"

#include <QApplication>
#include <QMouseEvent>
#include <QToolTip>
#include <algorithm>
#include <cmath>

#include "views/canvas/minimap.h"
#include "views/canvas/scene_painter.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

constexpr int kAnimationMs = 220;
constexpr double kGreatestZoom = 4;

void prepare(QVariantAnimation& animation) {
  animation.setStartValue(0.0);
  animation.setEndValue(1.0);
  animation.setDuration(kAnimationMs);
  animation.setEasingCurve(QEasingCurve::OutCubic);
}

void paintSideLabel(QPainter& painter, Scene::Side side) {
  constexpr QRectF kPlace(10, 10, 62, 22);
  painter.setPen(theme().border);
  painter.setBrush(theme().surface);
  painter.drawRoundedRect(kPlace, 6, 6);
  painter.setPen(theme().muted);
  painter.setFont(uiFont(12, QFont::DemiBold));
  painter.drawText(kPlace, Qt::AlignCenter, side == Scene::Side::Before ? "Before" : "After");
}

bool extendsSelection(const QMouseEvent& event) {
  return event.modifiers().testAnyFlags(Qt::ShiftModifier | Qt::ControlModifier);
}

bool isWrappedAnew(const Scene& old, const Scene& next) {
  const std::optional<ViewShape> was = old.diagram->wrappedFor();
  return was && next.diagram->wrappedFor().value_or(*was) != *was;
}

}  // namespace

Canvas::Canvas(const Overlay& overlay, QWidget* parent)
    : QWidget(parent), overlay_(overlay), minimap_(new Minimap(this)) {
  setMouseTracking(true);
  setFocusPolicy(Qt::StrongFocus);
  setAttribute(Qt::WA_OpaquePaintEvent);
  setMinimumSize(280, 160);
  prepare(glide_);
  prepare(arrival_);
  connect(&arrival_, &QVariantAnimation::valueChanged, this, qOverload<>(&QWidget::update));
  connect(&glide_, &QVariantAnimation::valueChanged, this, [this](const QVariant& value) {
    const double t = value.toDouble();
    show({departure_.centre + (destination_.centre - departure_.centre) * t,
          departure_.zoom * std::pow(destination_.zoom / departure_.zoom, t)});
  });
  connect(minimap_, &Minimap::pointedAt, this,
          [this](QPointF centre) { setCamera({centre, camera_.zoom}); });
}

void Canvas::setScene(Scene scene, bool keepPlace) {
  const Scene old = std::exchange(scene_, std::move(scene));
  hovered_.reset();
  if (scene_.diagram != old.diagram || scene_.side != old.side || !keepPlace) {
    if (!keepPlace || !old.diagram ||
        (isWrappedAnew(old, scene_) && destination_.area(size()).contains(old.diagram->bounds())))
      atFirstView_ = true;
    glide_.stop();
    if (scene_.diagram != old.diagram) followed_.reset();
    minimap_->setScene(scene_);
    const std::optional<NodeId> anchor = std::exchange(anchor_, std::nullopt);
    destination_ = atFirstView_ ? Camera::firstView(scene_, size())
                                : camera_.carriedOver(*old.diagram, scene_, size(), anchor);
    show(destination_);
    if (const Box* box = anchor ? scene_.diagram->boxOf(*anchor) : nullptr)
      glideTo(
          destination_.afterFolding(box->rect, scene_.diagram->bounds(), size(), zoomedThrough_));
  }
  zoomedThrough_ = false;
  arrival_.stop();
  arrival_.start();
  update();
}

void Canvas::setCamera(const Camera& camera) {
  if (!scene_.diagram) return;
  glide_.stop();
  atFirstView_ = false;
  followed_.reset();
  // The middle of the view stays over the graph, so that nobody gets lost in the blank.
  const QRectF& bounds = scene_.diagram->bounds();
  destination_ = {{std::clamp(camera.centre.x(), bounds.left(), bounds.right()),
                   std::clamp(camera.centre.y(), bounds.top(), bounds.bottom())},
                  camera.zoom};
  show(destination_);
}

void Canvas::mirror(const Camera& camera) {
  if (!scene_.diagram || isHidden()) return;
  const QSignalBlocker blocker(this);
  followed_.reset();
  glide_.stop();
  atFirstView_ = false;
  show(destination_ = camera);
}

void Canvas::glideTo(const Camera& camera) {
  followed_.reset();
  atFirstView_ = false;
  glide_.stop();
  departure_ = camera_;
  destination_ = camera;
  glide_.start();
}

void Canvas::show(const Camera& camera) {
  camera_ = camera;
  minimap_->setShownArea(camera.area(size()));
  update();
  emit cameraMoved(camera);
}

void Canvas::follow(const std::optional<QRectF>& rect) {
  if (rect) glideTo(destination_.following(*rect, scene_.diagram->bounds(), size()));
  followed_ = rect;
}

void Canvas::fit() {
  constexpr double kLeastUseful = 0.3;
  if (!scene_.diagram) return;
  glideTo(Camera::fitting(scene_.diagram->bounds(), size()));
  emit shapeChanged(shape());
  if (destination_.zoom >= kLeastUseful || !scene_.diagram->folding().only.empty()) return;
  atFirstView_ = true;
  emit overviewRequested();
}

void Canvas::zoomBy(double factor) {
  if (!scene_.diagram) return;
  glideTo(zoomed(factor, destination_.centre));
  foldForZoom(destination_.centre, factor > 1);
}

void Canvas::zoomAt(double factor, QPointF around) {
  setCamera(zoomed(factor, around));
  foldForZoom(around, factor > 1);
}

void Canvas::foldForZoom(QPointF around, bool zoomsIn) {
  constexpr double kZoomThatOpens = 1.4;
  constexpr double kShareThatCloses = 0.75;
  const Diagram& diagram = *scene_.diagram;
  const double whole = Camera::fitting(diagram.bounds(), size()).zoom;
  if (zoomsIn ? destination_.zoom < kZoomThatOpens : destination_.zoom > kShareThatCloses * whole)
    return;
  std::vector<Figure> figures = scene_.boxesIn(destination_.area(size()));
  const std::set<std::string> overview = diagram.groups().overview();
  const auto groupAround = [&](const Figure& figure) {
    return diagram.openGroupAround(*diagram.boxOf(figure.id));
  };
  std::erase_if(figures, [&](const Figure& figure) {
    return !zoomsIn && (groupAround(figure) == 0 ||
                        overview.contains(diagram.groups()[groupAround(figure)].key));
  });
  if (figures.empty()) return;
  const Figure nearest = std::ranges::min(figures, {}, [&](const Figure& figure) {
    return figure.rect.contains(around) ? 0 : QLineF(figure.rect.center(), around).length();
  });
  const int group = zoomsIn ? nearest.group : groupAround(nearest);
  if (group == 0 || zoomedThrough_) return;
  zoomedThrough_ = true;
  toggle(group, nearest.id);
}

Camera Canvas::zoomed(double factor, QPointF around) const {
  const double least = Camera::fitting(scene_.diagram->bounds(), size()).zoom / 2;
  const double zoom = std::clamp(destination_.zoom * factor, least, kGreatestZoom);
  return {around + (destination_.centre - around) * (destination_.zoom / zoom), zoom};
}

ViewShape Canvas::shape() const {
  constexpr int kLeastUsualHeight = 600;
  constexpr double kWidestUsual = 2.2;
  return height() < kLeastUsualHeight && width() > kWidestUsual * height() ? ViewShape::Low
                                                                           : ViewShape::Usual;
}

QPointF Canvas::toDiagram(QPointF point) const {
  return camera_.area(size()).topLeft() + point / camera_.zoom;
}

Hit Canvas::hitAt(QPointF point) const {
  constexpr double kReach = 4;
  if (!scene_.diagram || camera_.zoom < kZoomForCurves) return {};
  return hitTest(scene_, toDiagram(point), kReach / camera_.zoom);
}

bool Canvas::event(QEvent* event) {
  if (event->type() == QEvent::ToolTip) {
    const auto& help = *static_cast<QHelpEvent*>(event);
    const std::string text = scene_.diagram ? describe(scene_, hitAt(help.pos())) : "";
    QToolTip::showText(help.globalPos(), text.empty() ? QString() : tooltip(text), this);
    return true;
  }
  if (event->type() == QEvent::NativeGesture && scene_.diagram) {
    const auto& gesture = *static_cast<QNativeGestureEvent*>(event);
    if (gesture.gestureType() == Qt::ZoomNativeGesture)
      zoomAt(1 + gesture.value(), toDiagram(gesture.position()));
  }
  if (event->type() == QEvent::Leave && std::exchange(hovered_, std::nullopt)) update();
  return QWidget::event(event);
}

void Canvas::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), theme().canvas);
  if (!scene_.diagram) return;
  painter.setTransform(camera_.toView(size()));
  const bool arriving = arrival_.state() == QAbstractAnimation::Running;
  paintScene(painter, scene_,
             {overlay_, camera_.area(size()), camera_.zoom, hovered_,
              arriving ? arrival_.currentValue().toDouble() : 1});
  painter.resetTransform();
  if (scene_.side != Scene::Side::Both) paintSideLabel(painter, scene_.side);
  if (drag_ != Drag::Band) return;
  QColor wash = theme().accent;
  wash.setAlphaF(0.12F);
  painter.setPen(theme().accent);
  painter.setBrush(wash);
  painter.drawRect(QRectF(pressed_, pointer_).normalized());
}

void Canvas::resizeEvent(QResizeEvent* /*event*/) {
  // Side by side, the later canvas leads.
  const QSignalBlocker quiet(scene_.side == Scene::Side::Before ? this : nullptr);
  minimap_->fitInto(rect());
  if (!scene_.diagram) return;
  if (atFirstView_ || shape() == ViewShape::Usual) emit shapeChanged(shape());
  if (atFirstView_) destination_ = Camera::firstView(scene_, size());
  if (followed_)
    destination_ = destination_.following(*followed_, scene_.diagram->bounds(), size());
  show(destination_);
}

void Canvas::mousePressEvent(QMouseEvent* event) {
  pressed_ = pointer_ = event->position();
  drag_ = scene_.diagram ? Drag::Undecided : Drag::None;
}

void Canvas::mouseMoveEvent(QMouseEvent* event) {
  if (drag_ == Drag::None) {
    const Hit hit = hitAt(event->position());
    const auto hovered = hit.figure ? std::optional(hit.figure->id) : hit.otherEnd;
    setCursor(hit.title || hit.otherEnd ? Qt::PointingHandCursor : Qt::ArrowCursor);
    if (std::exchange(hovered_, hovered) != hovered) update();
    return;
  }
  if (drag_ == Drag::Undecided) {
    if ((event->position() - pressed_).manhattanLength() < QApplication::startDragDistance())
      return;
    drag_ = extendsSelection(*event) || event->buttons().testFlag(Qt::RightButton) ? Drag::Band
                                                                                   : Drag::Pan;
    setCursor(drag_ == Drag::Pan ? Qt::ClosedHandCursor : Qt::CrossCursor);
  }
  if (drag_ == Drag::Pan)
    setCamera({camera_.centre - (event->position() - pointer_) / camera_.zoom, camera_.zoom});
  pointer_ = event->position();
  update();
}

void Canvas::mouseReleaseEvent(QMouseEvent* event) {
  const Drag drag = std::exchange(drag_, Drag::None);
  unsetCursor();
  update();
  if (drag == Drag::Undecided && event->button() == Qt::RightButton)
    return requestMenu(event->position());
  if (drag == Drag::Undecided) click(hitAt(event->position()), extendsSelection(*event));
  if (drag != Drag::Band) return;
  Selection selection =
      event->modifiers().testFlag(Qt::ControlModifier) ? overlay_.selection : Selection();
  for (const Figure& figure :
       scene_.figuresIn(QRectF(toDiagram(pressed_), toDiagram(event->position())).normalized()))
    selection.merge(nodesOf(scene_, figure));
  emit selectionRequested(selection);
}

void Canvas::click(const Hit& hit, bool extends) {
  if (hit.otherEnd) {
    const std::optional<MenuSubject::Edge> edge = subjectOf(scene_, hit).edge;
    emit edgeFollowed(*hit.otherEnd);
    if (edge) emit edgeClicked(edge->tensor);
    return;
  }
  if (hit.title) return toggle(hit.title->group, hit.title->member);
  Selection selection = extends ? overlay_.selection : Selection();
  for (const NodeId id : hit.figure ? nodesOf(scene_, *hit.figure) : Selection())
    if (!selection.insert(id).second) selection.erase(id);
  emit selectionRequested(selection);
}

// The right button asks when it is released, since a drag with it selects.
void Canvas::contextMenuEvent(QContextMenuEvent* event) {
  if (!scene_.diagram || event->reason() == QContextMenuEvent::Mouse) return;
  const auto selected =
      overlay_.selection.empty() ? std::nullopt : scene_.rectOf(*overlay_.selection.begin());
  const bool inView = selected && camera_.area(size()).contains(selected->center());
  requestMenu(inView ? camera_.toView(size()).map(selected->center()) : QPointF(event->pos()));
}

void Canvas::requestMenu(QPointF point) {
  const Hit hit = hitAt(point);
  const MenuSubject subject = subjectOf(scene_, hit);
  if (hit.figure && !overlay_.selection.contains(hit.figure->id)) click(hit, false);
  emit menuRequested(subject, mapToGlobal(point).toPoint());
}

void Canvas::mouseDoubleClickEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton) return mousePressEvent(event);
  if (const auto figure = hitAt(event->position()).figure) activate(figure->id);
}

void Canvas::activate(NodeId node) {
  const Box* box = scene_.diagram->boxOf(node);
  if (!box || box->group == 0) return emit nodeActivated(node);
  toggle(box->group, box->id);
}

void Canvas::closeGroupAround(NodeId node) {
  const Box* box = scene_.diagram->boxOf(node);
  if (const int group = box ? scene_.diagram->openGroupAround(*box) : 0; group > 0)
    toggle(group, node);
}

void Canvas::toggle(int group, NodeId member) {
  atFirstView_ = false;
  anchor_ = member;
  emit groupToggled(group);
}

void Canvas::wheelEvent(QWheelEvent* event) {
  constexpr double kNotch = 120;
  constexpr double kZoomPerNotch = 1.2;
  if (!scene_.diagram) return;
  if (event->modifiers().testFlag(Qt::ControlModifier))
    return zoomAt(std::pow(kZoomPerNotch, event->angleDelta().y() / kNotch),
                  toDiagram(event->position()));
  QPointF delta = event->pixelDelta().isNull() ? event->angleDelta() : event->pixelDelta();
  if (event->modifiers().testFlag(Qt::ShiftModifier)) delta = delta.transposed();
  setCamera({camera_.centre - delta / camera_.zoom, camera_.zoom});
}

void Canvas::keyPressEvent(QKeyEvent* event) {
  if (!scene_.diagram) return QWidget::keyPressEvent(event);
  const Selection& selection = overlay_.selection;
  const QPointF page(0, height() * 0.8 / camera_.zoom);
  switch (event->key()) {
    case Qt::Key_Up: return selectNext(-1);
    case Qt::Key_Down: return selectNext(1);
    case Qt::Key_PageUp: return setCamera({camera_.centre - page, camera_.zoom});
    case Qt::Key_PageDown: return setCamera({camera_.centre + page, camera_.zoom});
    case Qt::Key_Escape: return emit selectionRequested({});
    case Qt::Key_Return: return selection.empty() ? void() : activate(*selection.begin());
    case Qt::Key_Backspace:
      return selection.empty() ? void() : closeGroupAround(*selection.begin());
    default: QWidget::keyPressEvent(event);
  }
}

// Goes through the boxes in reading order; with nothing selected, takes the first in view.
void Canvas::selectNext(int direction) {
  const auto placeOf = [&](const QRectF& rect) {
    return std::tuple(direction * scene_.diagram->columnOf(rect),
                      direction * std::round(rect.center().y() / 2), direction * rect.left());
  };
  const auto current =
      overlay_.selection.empty() ? std::nullopt : scene_.rectOf(*overlay_.selection.begin());
  const QRectF& bounds = scene_.diagram->bounds();
  constexpr double kReach = 6000;
  std::vector<Figure> figures = scene_.boxesIn(
      current ? QRectF(bounds.left(), current->top() - kReach, bounds.width(), 2 * kReach)
              : camera_.area(size()));
  std::erase_if(figures, [&](const Figure& figure) {
    return current && placeOf(figure.rect) <= placeOf(*current);
  });
  if (figures.empty()) return;
  const Figure next =
      std::ranges::min(figures, {}, [&](const Figure& figure) { return placeOf(figure.rect); });
  emit selectionRequested(nodesOf(scene_, next));
  follow(next.rect);
}

}  // namespace grapnel
