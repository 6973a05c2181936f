#pragma once

#include "core/runtime/kernel.h"

namespace grapnel::tflite {

// On floats and plain integers. Null where the runtime cannot run the op.
Kernel findKernel(std::string_view op, bool hasTwin);
// On quantized values, with LiteRT's fixed point and rounding.
Kernel findIntegerKernel(std::string_view op);
bool hasIntegerKernel(const Graph& graph, const Node& node);

// The op's own work on these inputs, before any activation.
Tensors compute(const Invocation& call, const Tensors& inputs);
// To what an activation limits its values.
std::pair<double, double> rangeOf(std::string_view activation);
Tensor clamped(const Tensor& x, std::pair<double, double> range);

}  // namespace grapnel::tflite
