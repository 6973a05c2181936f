#pragma once

#include <unordered_map>

#include "core/graph/graph.h"

namespace grapnel {

// For nodes of `b`, the node of `a` that each stands for: the one of the same name, or else the one
// that has its place in the structure. Its time grows linearly.
std::unordered_map<NodeId, NodeId> matchNodes(const Graph& a, const Graph& b);

}  // namespace grapnel
