#pragma once

#include "passes/driver/edit.h"

namespace grapnel::onnx {

// Slices that together take all of a tensor become one Split.
constexpr Rule kSplit{"simplify", "merges", "slices-to-split"};
void simplify(Context& context);

// Whether the node gives its first input back as it is.
bool passesOn(const Graph& graph, const Node& node);
Match<Edit> matchMerge(const Context& context, const Node& node);
Match<Edit> matchSplit(const Context& context, const Node& first);

}  // namespace grapnel::onnx
