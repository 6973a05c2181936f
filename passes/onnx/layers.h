#pragma once

#include "passes/driver/context.h"

namespace grapnel::onnx {

// Pad → Conv   becomes   Conv, with larger `pads`. An AveragePool takes zeros in too.
constexpr Rule kPad{"fold-layers", "pads", "fold-pad"};
// MatMul → Add   becomes   Gemm
constexpr Rule kGemm{"fold-layers", "scales and biases", "product-bias"};
void foldLayers(Context& context);

}  // namespace grapnel::onnx
