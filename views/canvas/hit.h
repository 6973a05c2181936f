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
  // That edge.
  const Wire* wire = nullptr;
};

// What a context menu is about: a node, an edge, a group or nothing. It outlives the scene.
struct MenuSubject {
  struct Edge {
    // What the reader takes, which is behind any transposes that ride on the edge.
    Port tensor;
    NodeId reader = 0;
    int input = 0;
  };

  std::optional<NodeId> node;
  std::optional<Edge> edge;
  // Closed or open; 0 for none.
  int group = 0;
};

// `reach` is how far from an edge still counts as on it.
Hit hitTest(const Scene& scene, QPointF point, double reach);

// The node, or the nodes of the group, that are in the scene.
Selection nodesOf(const Scene& scene, const Figure& figure);

// A ghost is nothing, and so is a line that stands for several tensors.
MenuSubject subjectOf(const Scene& scene, const Hit& hit);

// For a tooltip; empty for nothing.
std::string describe(const Scene& scene, const Hit& hit);

}  // namespace grapnel
