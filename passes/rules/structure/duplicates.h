#pragma once

#include "passes/driver/context.h"

namespace grapnel {

// Of the nodes that do the same to the same inputs and that `mayMerge` allows, only the first
// stays.
void mergeDuplicates(Context& context, const Rule& rule, bool (*mayMerge)(const Node&));

}  // namespace grapnel
