#pragma once

#include "passes/driver/edit.h"

namespace grapnel::tflite {

// The GELU or the hard swish that is spelled out in ONNX's ops up to this node, as TFLite's one op.
Match<Edit> matchGate(const Context& context, const Node& last);

}  // namespace grapnel::tflite
