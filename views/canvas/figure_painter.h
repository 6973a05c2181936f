#pragma once

#include <QPainter>

#include "views/canvas/scene_painter.h"

namespace grapnel {

// Below these zooms, the print is enlarged, then small print is left out, and then all print.
constexpr double kZoomForSmallPrint = 0.72;
constexpr double kZoomForDetails = 0.45;
constexpr double kZoomForText = 0.22;

QColor colorOf(Mark mark);
// "+", "−" or "~".
QString symbolOf(Mark mark);

// Draws a box, a pill or a closed group, with its marks.
void paintFigure(QPainter& painter, const Figure& figure, const Diagram& diagram,
                 const PaintOptions& options);
void paintFrame(QPainter& painter, const Frame& frame, const Groups& groups, double zoom);

}  // namespace grapnel
