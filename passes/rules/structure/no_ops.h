#pragma once

#include "passes/driver/context.h"

namespace grapnel {

// Bypasses each node that gives an input back as it is: identities, x + 0, x · 1 and the like.
void removeNoOps(Context& context, const Rule& rule);

}  // namespace grapnel
