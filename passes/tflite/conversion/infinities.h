// LiteRT's sums and products stop at the largest float, where ONNX's go on to infinity.
#pragma once

#include "passes/tflite/conversion/lowering.h"

namespace grapnel::tflite {

bool holdsInfinity(const Constant& constant);

// The recipe for IsNaN.
Port testForNaN(Lowering& to);

}  // namespace grapnel::tflite
