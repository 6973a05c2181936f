#pragma once

#include "core/analysis/liveness.h"

namespace grapnel {

// The nodes inside TensorFlow 1 loops, their Enter and Exit nodes included.
NodeSet nodesInLoops(const Graph& graph);

}  // namespace grapnel
