#pragma once

#include "passes/driver/context.h"

namespace grapnel::onnx {

// Pad → Conv   becomes   Conv, with larger `pads`. An AveragePool takes zeros in too.
constexpr Rule kPad{"fold-layers", "pads", "fold-pad"};
// MatMul → Add   becomes   Gemm
constexpr Rule kGemm{"fold-layers", "scales and biases", "product-bias"};
// Conv → Mul → Add   becomes   Conv', where the constants hold one value for each channel.
constexpr Rule kScale{"fold-layers", "scales and biases", "fold-scale"};
inline constexpr Rule kLayerRules[] = {kPad, kGemm, kScale};
void foldLayers(Context& context);

}  // namespace grapnel::onnx
