#pragma once

#include <span>
#include <vector>

#include "core/graph/graph.h"

namespace grapnel {

// Whether edges that leave this node close a TensorFlow 1 loop.
bool closesLoop(const Node& node);

// Each node after those of `nodes` that it reads, loop-closing edges aside; otherwise in the order
// given. Fails on a cycle that is no loop, and names its nodes.
std::vector<const Node*> topologicalOrder(std::span<const Node* const> nodes);

inline std::vector<const Node*> topologicalOrder(const Graph& graph) {
  return topologicalOrder(graph.nodes());
}

std::vector<NodeId> topologicalIds(const Graph& graph);

}  // namespace grapnel
