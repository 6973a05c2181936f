#pragma once

#include "passes/driver/context.h"

namespace grapnel::layout {

// Removes `second` and the adapter before it, if both are from `firstAdded` on and undo each other.
void cancelPair(Context& context, const Node& second, NodeId firstAdded);

void cancelAroundPad(Context& context, const Node& pad);

}  // namespace grapnel::layout
