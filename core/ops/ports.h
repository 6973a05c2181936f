#pragma once

#include <vector>

#include "core/graph/graph.h"

namespace grapnel {

// The role of each input that the node has, and of each output that its op declares.
std::vector<PortRole> inputRoles(const Node& node);
std::vector<PortRole> outputRoles(const Node& node);

std::vector<int> inputsWithRole(const Node& node, PortRole role);
std::vector<int> outputsWithRole(const Node& node, PortRole role);

// Whether the node has as many inputs as its op's signature asks for.
bool hasDeclaredInputs(const Node& node);

// The rank of the tensors whose layout the node would change; -1 where it is not known.
int layoutRank(const Graph& graph, const Node& node);

// The layout that this permutation turns an image of the other one into; unknown for any other.
Layout layoutReachedBy(const Dims& permutation);

}  // namespace grapnel
