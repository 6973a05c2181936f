#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/graph/graph.h"

namespace grapnel {

// A side is empty where the node has no such field.
struct Difference {
  std::string what;
  std::string before;
  std::string after;
};

// How two versions of a node differ, each in its own graph. An attribute that is left at its
// default counts as set to it, and a weight says by how much it changed.
std::vector<Difference> differences(const Graph& graphBefore, const Node& before,
                                    const Graph& graphAfter, const Node& after);

// For nodes of `b`, the node of `a` that each stands for: the one of the same name, or else the one
// that has its place in the structure. Its time grows linearly.
std::unordered_map<NodeId, NodeId> matchNodes(const Graph& a, const Graph& b);

}  // namespace grapnel
