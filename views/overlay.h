#pragma once

#include "views/breakpoints.h"
#include "views/canvas/coloring.h"

namespace grapnel {

using Selection = std::set<NodeId>;
// By the names of their nodes.
using Notes = std::map<std::string, std::string>;
// A word or two on a flag beside a node, such as "input".
using Tags = std::map<NodeId, std::string>;

// What the user has chosen to see, beyond the graph.
struct Overlay {
  Selection selection;
  Coloring coloring;
  Breakpoints breakpoints;
  Notes notes;
  Tags tags;
  // What the lab computed for the graph on show.
  std::map<Port, Tensor> tensors;
  bool controlEdges = false;
};

}  // namespace grapnel
