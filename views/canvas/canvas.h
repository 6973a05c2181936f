#pragma once

#include <QVariantAnimation>
#include <QWidget>

#include "views/canvas/camera.h"
#include "views/canvas/hit.h"
#include "views/canvas/scene_painter.h"

namespace grapnel {

class Minimap;

// Shows a Scene. Dragging pans, Shift and dragging selects, and Ctrl with the wheel zooms.
class Canvas : public QWidget {
  Q_OBJECT

 public:
  // The overlay must outlive the canvas.
  explicit Canvas(const Overlay& overlay, QWidget* parent = nullptr);

  // With `keepPlace`, the node nearest the middle, or the group just toggled, stays where it is.
  void setScene(Scene scene, bool keepPlace);
  const Scene& scene() const { return scene_; }

  // Where the camera is, or will be once it has stopped.
  const Camera& camera() const { return destination_; }
  bool isMoving() const {
    return glide_.state() == QAbstractAnimation::Running ||
           arrival_.state() == QAbstractAnimation::Running;
  }
  void setCamera(const Camera& camera);
  // Takes over another canvas's camera, without saying so in turn.
  void mirror(const Camera& camera);
  void follow(const std::optional<QRectF>& rect);
  // Where the whole would be too small to read, it asks for the overview.
  void fit();
  // Far enough in, it opens the group in the middle. Out beyond the whole, it closes one.
  void zoomBy(double factor);

 signals:
  void selectionRequested(const grapnel::Selection& selection);
  void nodeActivated(grapnel::NodeId node);
  void groupToggled(int group);
  void overviewRequested();
  // It tells of being low only while it shows the whole, so that nothing moves under a close look.
  void shapeChanged(grapnel::ViewShape shape);
  void edgeFollowed(grapnel::NodeId otherEnd);
  void edgeClicked(grapnel::Port tensor);
  // A node or a closed group is selected first, unless it already is.
  void menuRequested(const grapnel::MenuSubject& subject, QPoint globalPosition);
  void cameraMoved(const grapnel::Camera& camera);

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  enum class Drag : std::uint8_t { None, Undecided, Pan, Band };

  ViewShape shape() const;
  QPointF toDiagram(QPointF point) const;
  Hit hitAt(QPointF point) const;
  Camera zoomed(double factor, QPointF around) const;
  void zoomAt(double factor, QPointF around);
  void foldForZoom(QPointF around, bool zoomsIn);
  void glideTo(const Camera& camera);
  void show(const Camera& camera);
  void click(const Hit& hit, bool extends);
  void requestMenu(QPointF point);
  void activate(NodeId node);
  void closeGroupAround(NodeId node);
  void toggle(int group, NodeId member);
  void selectNext(int direction);

  const Overlay& overlay_;
  Scene scene_;
  std::optional<NodeId> hovered_;
  Camera camera_;
  Camera departure_;
  Camera destination_;
  // Until the user or a step moves the camera, it shows the first view for whatever size it has.
  bool atFirstView_ = true;
  // What it keeps in view as its size changes, until the user moves it.
  std::optional<QRectF> followed_;
  // A node of the group that was last opened or closed.
  std::optional<NodeId> anchor_;
  // Whether zooming did that.
  bool zoomedThrough_ = false;
  QVariantAnimation glide_;
  QVariantAnimation arrival_;
  Drag drag_ = Drag::None;
  QPointF pressed_;
  QPointF pointer_;
  Minimap* minimap_;
};

}  // namespace grapnel
