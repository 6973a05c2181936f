#pragma once

#include "core/graph/graph.h"

namespace grapnel {

// A tensor's layout: the one that it was given upstream, or else the one that the nearest ops
// downstream expect of it, as with a model's input.
Layout layoutOf(const Graph& graph, Port tensor);

}  // namespace grapnel
