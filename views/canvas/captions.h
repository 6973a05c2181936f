#pragma once

// The words on nodes and edges.

#include <string>
#include <vector>

#include "views/canvas/groups.h"
#include "views/canvas/roles.h"

namespace grapnel {

// Whether the node is drawn as a small pill, and not as a box.
bool isPill(const Node& node);
// "→NCHW", the permutation, or "→int8".
std::string pillCaption(const Graph& graph, const Node& node);

// The name without a last part that only names an op: "conv1" for "conv1/Conv2D".
std::string_view shortName(std::string_view name, const Node& node);

// What sets a node apart from others of its op: "3×3 /2", "+ Relu", "training".
std::string detailCaption(const Graph& graph, const Node& node);

// The inputs that are folded into the node.
std::vector<int> shownWeights(const Roles& roles, const Node& node);
// "filter 3×3×3×32", "4 weights of 64".
std::string weightsCaption(const Graph& graph, const Node& node, const std::vector<int>& inputs);

// "×12" for a run of like blocks; else empty.
std::string repeatsCaption(const Group& group);
// Its label, after that.
std::string titleCaption(const Group& group);
// "57 nodes · 1 of 16 alike", "12 like blocks of 20 nodes each".
std::string sizeCaption(const Group& group);
// Its ops with their numbers, the layers first.
std::vector<std::pair<const Op*, int>> tellingOps(const Group& group);
// "3 Conv2D, 3 Relu, 1 AddV2".
std::string opsCaption(const Group& group);

// "NCHW 1×64×56×56"; empty where nothing is known.
std::string edgeCaption(const Graph& graph, Port tensor);
// That of its memory format, where it has one.
Layout layoutInMemory(const Graph& graph, Port tensor);

}  // namespace grapnel
