#pragma once

#include <QPixmap>
#include <QWidget>

#include "views/canvas/scene.h"

namespace grapnel {

// The whole graph in a strip along the canvas's edge, which also serves as its scroll bar. Graphs
// are far taller than wide, so each direction has its own scale.
class Minimap : public QWidget {
  Q_OBJECT

 public:
  explicit Minimap(QWidget* parent);

  void setScene(const Scene& scene);
  // Hides the map while all of the graph is in view.
  void setShownArea(const QRectF& area);
  void fitInto(const QRect& canvas);

 signals:
  void pointedAt(QPointF place);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* /*event*/) override {}

 private:
  QTransform toMap() const;
  void redraw();
  bool coversNodes() const;

  Scene scene_;
  QRectF shown_;
  QPixmap picture_;
};

}  // namespace grapnel
