#pragma once

#include <functional>
#include <optional>
#include <unordered_set>
#include <vector>

#include "core/graph/graph.h"

namespace grapnel {

using NodeSet = std::unordered_set<NodeId>;

inline std::vector<NodeId> nodesOf(const std::vector<Port>& ports) {
  return transformed(ports, &Port::node);
}
// The nodes that it reads or waits for.
std::vector<NodeId> sourcesOf(const Node& node);

// The value of a predicate that is constant.
std::optional<bool> constantFlag(const Graph& graph, Port predicate);

// The output that a Switch never takes, if its predicate is constant.
std::optional<Port> untakenOutput(const Graph& graph, const Node& node);

// The nodes that cannot run once these outputs are never taken.
NodeSet deadAfter(const Graph& graph, std::vector<Port> untaken);

// `roots` and all that they read or wait for, without passing through `excluded`.
NodeSet upstreamOf(const Graph& graph, std::vector<NodeId> roots, const NodeSet& excluded = {});

// As the index of a port, it stands for all edges that leave the node, control edges too.
constexpr int kWholeNode = -1;
// The nodes that these tensors lead to. `follows` is asked about each edge on the way, and sees the
// nodes that have been found so far.
NodeSet downstreamOf(const Graph& graph, std::vector<Port> tensors,
                     const std::function<bool(const Use&, const NodeSet& found)>& follows);

// The nodes that run when these tensors are fetched.
NodeSet neededFor(const Graph& graph, const std::vector<Port>& outputs);

// Whether running the node does nothing but give its outputs, the same ones each time.
bool isPure(const Node& node);

// The pure nodes with only pure ones upstream. They always run, and waiting for one has no effect.
NodeSet unconditionalNodes(const Graph& graph);

// The nodes inside TensorFlow 1 loops, their Enter and Exit nodes included.
NodeSet nodesInLoops(const Graph& graph);

}  // namespace grapnel
