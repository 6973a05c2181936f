#pragma once

#include <unordered_set>

#include "core/graph/graph.h"

namespace grapnel {

// The nodes inside TensorFlow 1 loops, their Enter and Exit nodes included.
std::unordered_set<NodeId> nodesInLoops(const Graph& graph);

}  // namespace grapnel
