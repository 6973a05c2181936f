#pragma once

#include <climits>
#include <set>

#include "core/graph/graph.h"

namespace grapnel {

enum class Direction : std::uint8_t { Upstream, Downstream };

// Those of `nodes` that are in the graph, and all that lies within `edges` data edges of them.
std::set<NodeId> reachableFrom(const Graph& graph, std::set<NodeId> nodes, Direction direction,
                               int edges = INT_MAX);

}  // namespace grapnel
