// What shared code asks of any node. The answers come from its op and from its meaning.
#pragma once

#include <vector>

#include "core/graph/graph.h"
#include "core/graph/op_reader.h"

namespace grapnel {

// The role of each input that the node has, and of each output that its op declares.
std::vector<PortRole> inputRoles(const Node& node);
std::vector<PortRole> outputRoles(const Node& node);

std::vector<int> inputsWithRole(const Node& node, PortRole role);
std::vector<int> outputsWithRole(const Node& node, PortRole role);

// Whether the node has as many inputs as its op's signature asks for.
bool hasDeclaredInputs(const Node& node);
// Whether it runs by a meaning or a formula, of which other formats can build their ops.
bool converts(const Op& op);
// Of the ops that convert, only those that draw random numbers have a state.
inline bool drawsAtRandom(const Op& op) { return op.signature.stateful && converts(op); }

// The rank of the tensors whose layout the node would change; -1 where it is not known.
int layoutRank(const Graph& graph, const Node& node);

// The layout that this permutation turns an image of the other one into; unknown for any other.
Layout layoutReachedBy(const Dims& permutation);

// The dimensions that a reduction, a squeeze, a gather or a concatenation works along.
Axes axesOf(const Graph& graph, const Node& node);
// An unknown dimension counts as 1.
double multiplyAdds(const Graph& graph, const Node& node);
std::optional<WeightedLayer> layerOf(const Graph& graph, const Node& node);
// Empty unless the channels stay along `axis`, each to itself.
std::optional<ChannelEffect> effectOnChannels(const Graph& graph, const Node& node, int axis);
// A sentence on how its shapes contradict each other; empty if they do not.
std::string shapeConflictAt(const Graph& graph, const Node& node);
// Such a sentence, for a format's own checks.
std::string describeMisfit(const Graph& graph, const Node& node, int input);
// The parameters with which it works on transposed data.
Reordering reordered(const Graph& graph, const Node& node, const Dims& permutation);

}  // namespace grapnel
