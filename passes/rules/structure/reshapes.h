#pragma once

#include "passes/driver/edit.h"

namespace grapnel {

// Shape → Gather → Concat → Reshape   becomes   Reshape, by a constant.
Match<Edit> matchTarget(const Context& context, const Node& node);

// Reshape → Reshape   becomes   Reshape, or nothing. `reshapes` tells the nodes that count as one.
Match<Edit> mergeReshapes(const Context& context, const Node& first, const Node& second,
                          bool (*reshapes)(const Graph&, const Node&));

// A step in which the node that follows does the work of both.
Edit merging(const Node& first, const Node& second, const Blueprint& both);

}  // namespace grapnel
