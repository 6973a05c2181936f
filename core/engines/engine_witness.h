#pragma once

#include "core/engines/engine.h"
#include "core/verify/witness.h"

namespace grapnel {

// It runs each model in the engine for its format, which starts when it is first needed. Null for
// Grapnel's runtime.
std::shared_ptr<Witness> witnessFor(const Engine& engine);

}  // namespace grapnel
