#pragma once

#include "passes/tflite/conversion/lowering.h"

namespace grapnel::tflite {

// Adds a node with one output, or else ops that do its work within LiteRT's limits: other ops,
// or the same on a wider type or on fewer dimensions.
Port addWithinLimits(Lowering& to, Node node);

}  // namespace grapnel::tflite
