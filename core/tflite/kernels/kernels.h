#pragma once

#include "core/ops/invocation.h"

namespace grapnel::tflite {

// On quantized values, with LiteRT's fixed point and rounding.
Kernel findIntegerKernel(std::string_view op);
bool hasIntegerKernel(const Graph& graph, const Node& node);

}  // namespace grapnel::tflite
