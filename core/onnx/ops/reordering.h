#pragma once

#include "core/graph/op_reader.h"

namespace grapnel::onnx {

// The axes, paddings and other per-dimension values with which the node works on transposed data.
Reordering reordered(const Graph& graph, const Node& node, const Dims& permutation);

}  // namespace grapnel::onnx
