#pragma once

#include <set>
#include <vector>

#include "views/canvas/composite_boxes.h"
#include "views/canvas/roles.h"
#include "views/placement/placement.h"

namespace grapnel {

// The nodes that have a box at some step of a range, and the edges that ever join two of them.
struct Outline {
  Outline(const History& history, int function, StepRange range, const Roles& roles,
          const std::set<Chore>& hidden, const std::vector<CompositeBox>& composites = {});

  // Each as it first appears. A composite has one, that of its last node.
  std::vector<NodePtr> boxes;
  // They are not among those, and have no links.
  std::vector<NodePtr> inputs;
  std::vector<NodePtr> outputs;
  // Without those that close a loop.
  std::vector<Link> links;
};

}  // namespace grapnel
