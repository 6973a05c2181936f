#pragma once

#include "passes/driver/edit.h"

namespace grapnel {

// The sizes with which a Reshape turns the one shape into the other at every size; empty if no
// constant does.
std::optional<Dims> targetBetween(const Context& context, const Shape& from, const Shape& to);

// Shape → Gather → Concat → Reshape   becomes   Reshape, by a constant.
Match<Edit> matchTarget(const Context& context, const Node& node);

// Reshape → Reshape   becomes   Reshape, or nothing. `reshapes` tells the nodes that count as one.
Match<Edit> mergeReshapes(const Context& context, const Node& first, const Node& second,
                          bool (*reshapes)(const Graph&, const Node&));

// A step in which the node that follows does the work of both.
Edit merging(const Node& first, const Node& second, const Blueprint& both);

}  // namespace grapnel
