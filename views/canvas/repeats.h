#pragma once

#include <span>
#include <vector>

#include "core/graph/node.h"

namespace grapnel {

// A stretch of nodes in which the same ops come again and again.
struct Repeat {
  int first = 0;
  int length = 0;
  int times = 0;
};

// In the order of the nodes. They do not overlap, and the one that covers most goes before others.
std::vector<Repeat> findRepeats(std::span<const Node* const> nodes);

}  // namespace grapnel
