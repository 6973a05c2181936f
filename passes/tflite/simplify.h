#pragma once

#include "passes/driver/edit.h"

namespace grapnel::tflite {

// DEQUANTIZE → QUANTIZE   becomes   nothing, where the two have the same parameters.
constexpr Rule kRoundTrip{"simplify", "no-ops", "quantize-round-trip"};
Match<Edit> matchRoundTrip(const Context& context, const Node& node);

void simplify(Context& context);

}  // namespace grapnel::tflite
