#pragma once

#include <set>
#include <vector>

#include "views/canvas/roles.h"
#include "views/placement/placement.h"

namespace grapnel {

// The nodes that have a box at some step of a range, and the edges that ever join two of them.
struct Outline {
  Outline(const History& history, int function, StepRange range, const Roles& roles,
          const std::set<Chore>& hidden);

  // Each as it first appears.
  std::vector<NodePtr> boxes;
  // Without those that close a loop.
  std::vector<Link> links;
};

}  // namespace grapnel
