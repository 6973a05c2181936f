#pragma once

#include "views/breakpoints.h"
#include "views/canvas/coloring.h"

namespace grapnel {

using Selection = std::set<NodeId>;

// What the user has chosen to see, beyond the graph.
struct Overlay {
  Selection selection;
  Coloring coloring;
  Breakpoints breakpoints;
  bool controlEdges = false;
};

}  // namespace grapnel
