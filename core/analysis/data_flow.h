#pragma once

#include "core/analysis/liveness.h"

namespace grapnel {

// Whether data enters the graph here: at an input, a queue or an iterator. A scalar is a setting.
bool isSourceOfData(const Node& node);

// The nodes whose results depend on the values in these tensors, and not just on their sizes.
NodeSet dependentsOf(const Graph& graph, std::vector<Port> tensors);

// The sources of data and their dependents: all but weights, sizes and what is made of those.
NodeSet carriersOfData(const Graph& graph);

}  // namespace grapnel
