#pragma once

#include <QPainter>

#include "views/canvas/scene.h"

namespace grapnel {

// Dims all of `area` but the selection, if that is in it. The painter is set to the diagram's
// coordinates.
void paintSpotlight(QPainter& painter, const Scene& scene, const Selection& selection,
                    const QRectF& area);

}  // namespace grapnel
