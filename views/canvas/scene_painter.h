#pragma once

#include <QPainter>

#include "views/canvas/scene.h"
#include "views/overlay.h"

namespace grapnel {

// Below this zoom, boxes are specks and edges are hairlines.
constexpr double kZoomForCurves = 0.1;

struct PaintOptions {
  const Overlay& overlay;
  // In the diagram's coordinates, which the painter is already set to.
  QRectF area;
  double zoom = 1;
  std::optional<NodeId> hovered;
  // From 0 to 1 while added nodes fade in.
  double arrival = 1;
};

// The one way in which a graph is drawn: on the canvas and into files.
void paintScene(QPainter& painter, const Scene& scene, const PaintOptions& options);

// What is stroked for an edge: its curve, or its two stubs.
QPainterPath pathOf(const Route& route);

}  // namespace grapnel
