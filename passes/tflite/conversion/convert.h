#pragma once

#include "passes/driver/context.h"

namespace grapnel::tflite {

// The inputs, outputs and weights of an ONNX model become TFLite's.
constexpr Rule kAdopt{"convert", "borders", "adopt-borders"};
// x · ½ · (1 + Erf(x / √2))   becomes   GELU, and likewise a hard swish.
constexpr Rule kGate{"convert", "activations", "raise-activation"};
// Conv   becomes   TRANSPOSE → CONV_2D → TRANSPOSE. Each op keeps the layout that its readers
// expect, so each step is right by itself, and `fold-transposes` takes out what it can.
constexpr Rule kLower{"convert", "ops", "lower-op"};
inline constexpr Rule kConvertRules[] = {kAdopt, kGate, kLower};
void convert(Context& context);

}  // namespace grapnel::tflite
