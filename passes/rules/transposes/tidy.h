#pragma once

#include "passes/driver/context.h"

namespace grapnel {

// Cancels, merges and shares the transposes that meet, and applies those of constants.
void mergeTransposes(Context& context, const Rule& rule);

// Turns transposes into MatMul's flags, or into reshapes, where that does the same.
void absorbTransposes(Context& context, const Rule& rule);

}  // namespace grapnel
