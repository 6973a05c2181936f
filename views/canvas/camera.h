#pragma once

#include <QRectF>
#include <QTransform>

#include "views/canvas/scene.h"

namespace grapnel {

// What the minimap takes of the right edge of a view.
constexpr int kMinimapRoom = 72;

// Which part of a diagram a view of some size shows.
struct Camera {
  QPointF centre;
  double zoom = 1;

  QTransform toView(QSizeF view) const;
  QRectF area(QSizeF view) const;

  // All of `rect`, by default no larger than life.
  static Camera fitting(const QRectF& rect, QSizeF view, double greatestZoom = 1);
  // The whole graph if it can be read so; else its entrance, at a size that can.
  static Camera firstView(const Scene& scene, QSizeF view);
  // Shows `rect` at a size that can be read, and stays put if it already does.
  Camera following(const QRectF& rect, const QRectF& bounds, QSizeF view) const;
  // Once a group has been opened or closed at `rect`: the whole if that can be read, and else a
  // size for reading if zooming did it.
  Camera afterFolding(const QRectF& rect, const QRectF& bounds, QSizeF view, bool byZooming) const;
  // Without more blank above or below the graph than it takes.
  Camera keptTo(const QRectF& bounds, QSizeF view) const;
  // Shows no blank where it could show the drawing. One that is smaller stands in the middle.
  Camera filledWith(const QRectF& bounds, QSizeF view) const;
  // For another diagram of the graph: `anchor`, or else the node nearest the middle, stays put.
  Camera carriedOver(const Diagram& old, const Scene& next, QSizeF view,
                     std::optional<NodeId> anchor) const;
};

// The area to show for a set of nodes: `lead`, with as many of the others as are near it.
std::optional<QRectF> focusOn(const Scene& scene, NodeId lead, const std::vector<NodeId>& others);
std::optional<QRectF> focusOn(const Scene& scene, const Step& step);

}  // namespace grapnel
