#pragma once

#include "core/graph/graph.h"

namespace grapnel::tflite {

// The first version of the node's op that can do its work, for the nodes that rules build.
int lowestVersion(const Graph& graph, const Node& node);

}  // namespace grapnel::tflite
