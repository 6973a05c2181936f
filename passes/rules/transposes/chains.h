#pragma once

#include "passes/driver/context.h"

namespace grapnel {

// Whether the node gives the elements of its first input in the same order.
bool changesOnlyShape(const Graph& graph, const Node& node);

// Transpose → Reshape → Transpose   becomes   Reshape → Transpose, or whatever does the same with
// fewer transposes, or else fewer nodes.
void shortenChains(Context& context, const Rule& rule);

// Transpose → Reshape → Relu → Transpose   becomes   Reshape → Transpose → Relu → Transpose, for
// the cut to bring the two together. The other way round too.
void crossReshapes(Context& context, const Rule& rule);

}  // namespace grapnel
