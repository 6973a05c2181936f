#pragma once

#include <climits>
#include <functional>
#include <optional>
#include <set>
#include <unordered_set>
#include <vector>

#include "core/analysis/calls.h"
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
// The roots and all that they read, whatever else they wait for.
NodeSet neededByData(const Graph& graph, std::vector<NodeId> roots);
// The tensor that Identity nodes hand on.
Port pastIdentities(const Graph& graph, Port tensor);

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

enum class Direction : std::uint8_t { Upstream, Downstream };

// Those of `nodes` that are in the graph, and all that lies within `edges` data edges of them.
std::set<NodeId> reachableFrom(const Graph& graph, std::set<NodeId> nodes, Direction direction,
                               int edges = INT_MAX);

using NodeVisitor = std::function<void(int function, const Node&)>;

// Visits these nodes of the main graph, and those of each function that they lead to. Gives those
// functions, and the main graph.
std::set<int> forEachNodeFrom(const Model& model, const CallGraph& calls, const NodeSet& nodes,
                              const NodeVisitor& visit);
// The main graph, and the functions that it leads to.
std::set<int> calledFunctions(const Model& model);

// Visits the nodes that these tensors of the main graph need, and those of the functions that they
// call.
void forEachNodeBefore(const Model& model, const std::vector<std::string>& outputs,
                       const NodeVisitor& visit);

// Whether data enters the graph here: at an input, a queue or an iterator. A scalar is a setting.
bool isSourceOfData(const Node& node);

// The nodes whose results depend on the values in these tensors, and not just on their sizes.
NodeSet dependentsOf(const Graph& graph, std::vector<Port> tensors);

// The sources of data and their dependents: all but weights, sizes and what is made of those.
NodeSet carriersOfData(const Graph& graph);

}  // namespace grapnel
