#pragma once

#include "passes/driver/context.h"

namespace grapnel::layout {

// Removes `second` and the adapter before it, if both are from `firstAdded` on and undo each other.
void cancelPair(Context& at, const Node& second, NodeId firstAdded);

void cancelAroundPad(Context& at, const Node& pad);

}  // namespace grapnel::layout
