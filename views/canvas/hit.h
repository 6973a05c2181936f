#pragma once

#include "views/canvas/scene.h"

namespace grapnel {

// What lies under the pointer: at most one of these.
struct Hit {
  std::optional<Figure> figure;
  // The title of an open group's frame.
  const Frame* title = nullptr;
  // The end of an edge that is farther from the pointer.
  std::optional<NodeId> otherEnd;
};

// `reach` is how far from an edge still counts as on it.
Hit hitTest(const Scene& scene, QPointF point, double reach);

// The node, or the nodes of the group, that are in the scene.
Selection nodesOf(const Scene& scene, const Figure& figure);

// For a tooltip; empty for nothing.
std::string describe(const Scene& scene, const Hit& hit);

}  // namespace grapnel
