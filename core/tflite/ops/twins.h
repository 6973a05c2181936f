#pragma once

#include "core/ops/inference.h"
#include "core/runtime/kernel.h"

// TFLite took most of its ops from TensorFlow, so they share shape rules and kernels.
namespace grapnel::tflite {

// The node with that op, and its options as that op's attributes.
Node asTensorFlow(const Node& node, const Op& twin);
void inferAsTwin(Inference& inference);
Tensors runAs(const Node& twin, const Invocation& call, const Tensors& inputs, std::any& memo);

}  // namespace grapnel::tflite
