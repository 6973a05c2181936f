#pragma once

#include <climits>
#include <functional>
#include <set>

#include "core/analysis/calls.h"
#include "core/analysis/liveness.h"

namespace grapnel {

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
