#pragma once

#include "core/graph/graph.h"

namespace grapnel::tflite {

// What the DequantizeLinear nodes that read a tensor take it for. Null unless they all agree.
QuantizationPtr quantizationByReaders(const Graph& graph, Port tensor);

}  // namespace grapnel::tflite
