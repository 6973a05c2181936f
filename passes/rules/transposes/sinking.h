#pragma once

#include "passes/driver/context.h"

namespace grapnel {

// Transpose → Gather → Transpose   becomes   Gather → Transpose
// The cut keeps one permutation on its way. This follows one that changes, or that merges with
// another, and moves it where less is transposed in the end.
void sinkTransposes(Context& context, const Rule& rule);

}  // namespace grapnel
