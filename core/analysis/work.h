#pragma once

#include "core/graph/graph.h"

namespace grapnel {

// In one run of the node, at the sizes that the file's stored shapes suggest.
double presumedMultiplyAdds(const Graph& graph, const Node& node);

}  // namespace grapnel
