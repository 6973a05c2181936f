#pragma once

#include <climits>
#include <functional>
#include <set>

#include "core/graph/model.h"

namespace grapnel {

enum class Direction : std::uint8_t { Upstream, Downstream };

// Those of `nodes` that are in the graph, and all that lies within `edges` data edges of them.
std::set<NodeId> reachableFrom(const Graph& graph, std::set<NodeId> nodes, Direction direction,
                               int edges = INT_MAX);

// The main graph, and the functions that it leads to.
std::set<int> calledFunctions(const Model& model);

// Visits the nodes that these tensors of the main graph need, and those of the functions that they
// call.
void forEachNodeBefore(const Model& model, const std::vector<std::string>& outputs,
                       const std::function<void(int function, const Node&)>& visit);

}  // namespace grapnel
