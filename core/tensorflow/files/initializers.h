#pragma once

#include "core/graph/model.h"

namespace grapnel {

// Gives the variables that the model's initializers write the values that they leave, or none
// where that depends on chance, on order or on a file. Says whether there were any.
bool runInitializers(Model& model);

}  // namespace grapnel
