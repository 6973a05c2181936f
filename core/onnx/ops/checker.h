#pragma once

#include "core/graph/graph.h"

namespace grapnel::onnx {

// Each gives a sentence, or else nothing: on how the node breaks the schema of its op, and on how
// its shapes contradict each other.
std::string breachAt(const Graph& graph, const Node& node);
std::string shapeConflictAt(const Graph& graph, const Node& node);

}  // namespace grapnel::onnx
