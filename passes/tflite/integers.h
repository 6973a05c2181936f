#pragma once

#include "passes/driver/edit.h"

namespace grapnel::tflite {

// DEQUANTIZE → RESHAPE   becomes   RESHAPE → DEQUANTIZE, and so does any op that only moves values.
constexpr Rule kLate{"integer-ops", "moves", "dequantize-late"};
// DEQUANTIZE → CONV_2D → QUANTIZE   becomes   CONV_2D, on integers. A result may round the other
// way.
constexpr Rule kInteger{"integer-ops", "ops", "integer-op"};
inline constexpr Rule kIntegerRules[] = {kLate, kInteger};
void useIntegers(Context& context);

// For a QUANTIZE.
Match<Edit> matchIntegerOp(const Context& context, const Node& node);

}  // namespace grapnel::tflite
