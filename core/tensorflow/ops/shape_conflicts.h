#pragma once

#include <string>

#include "core/graph/graph.h"

namespace grapnel {

// A sentence on how the node's shapes contradict each other; empty if they do not.
std::string tensorflowShapeConflict(const Graph& graph, const Node& node);

}  // namespace grapnel
