#pragma once

#include "core/graph/model.h"

namespace grapnel {

// Infers every tensor's type afresh. A function's arguments get what holds for all its callers.
// Fails on a cycle that is no loop.
void inferModel(Model& model);

}  // namespace grapnel
