// What shared code asks of any node. The answers come from the node's meaning.
#pragma once

#include "core/graph/op_reader.h"

namespace grapnel {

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
