#pragma once

#include "views/canvas/scene.h"

namespace grapnel {

// A view is stored as the names of what it shows, which stay true when the nodes are placed anew.

// In the scene, before or after its steps. Names that it does not have go to `missing`.
Selection nodesNamed(const Scene& scene, const std::vector<std::string>& names,
                     std::vector<std::string>* missing = nullptr);
std::vector<std::string> namesOf(const Scene& scene, const Selection& nodes);

// One node for each box or closed group in the area. Of very many, it gives the outermost.
Selection nodesSeenIn(const Scene& scene, const QRectF& area);
// Around those of them that are drawn.
std::optional<QRectF> areaOf(const Scene& scene, const Selection& nodes);

}  // namespace grapnel
