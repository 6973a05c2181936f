#pragma once

#include "passes/driver/context.h"

namespace grapnel {

// Bypasses identities, x + 0, x · 1 and the like, and the nodes of which `passesOn` says that they
// give their first input back as it is.
void removeNoOps(Context& context, const Rule& rule, bool (*passesOn)(const Graph&, const Node&));

}  // namespace grapnel
