// Where ONNX Runtime does not do what ONNX specifies. No result can be right for both, so such a
// node is not run, folded, merged or converted.
#pragma once

#include "core/ops/inference.h"

namespace grapnel::onnx {

// The end of a sentence on the node; empty where they agree.
std::string departureAt(const Graph& graph, const Node& node);

// The shape rule of a meaning, less the sizes on which they disagree.
void inferAgreedSizes(Inference& inference);

}  // namespace grapnel::onnx
