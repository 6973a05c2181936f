#pragma once

#include "core/graph/graph.h"

namespace grapnel::onnx {

// A sentence on how the node breaks the schema of its op; empty if it does not.
std::string breachAt(const Graph& graph, const Node& node);

}  // namespace grapnel::onnx
