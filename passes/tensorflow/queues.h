#pragma once

#include "core/graph/graph.h"

namespace grapnel {

// For a tensor that is taken from a queue which declares no shapes, that of what is put in. Unknown
// for any other tensor, and where the queue is filled with several shapes.
Shape shapeOfQueued(const Graph& graph, Port taken);

}  // namespace grapnel
