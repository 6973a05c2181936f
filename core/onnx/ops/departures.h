#pragma once

#include "core/graph/graph.h"

// Where ONNX Runtime does not do what ONNX specifies. No result can be right for both, so such a
// node is not run, folded, merged or converted.
namespace grapnel::onnx {

// A clause on how the two differ at this node, at any size that it may get; empty if they do not.
std::string departureAt(const Graph& graph, const Node& node);

// Whether the shape that ONNX Runtime infers for a pool as it loads a model may not be the one that
// it then computes. It would refuse a model that has the true sizes spelled out after the pool.
bool isInferredWrongly(const Graph& graph, const Node& pool);

}  // namespace grapnel::onnx
