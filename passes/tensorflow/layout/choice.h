#pragma once

#include "passes/driver/scope.h"

namespace grapnel::layout {

// Where the pipeline leaves the layout open, sets it by TensorFlow's rule and says which fact
// decided.
std::string choose(const Model& model, const Scope& scope, Pipeline& pipeline);

}  // namespace grapnel::layout
