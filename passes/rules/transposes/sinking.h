#pragma once

#include "passes/driver/context.h"

namespace grapnel {

// Transpose → Gather → Transpose   becomes   Gather → Transpose
// The minimum cut can only move a permutation as it is. This rule also moves one that changes on
// its way, or that merges with another, wherever fewer bytes are transposed in the end.
void sinkTransposes(Context& context, const Rule& rule);

}  // namespace grapnel
