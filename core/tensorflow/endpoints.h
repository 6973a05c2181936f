#pragma once

#include "core/graph/model.h"

namespace grapnel {

// Stands for a model that has functions and no signature. Its main graph calls each function that
// programs can call, and reads each variable; `outputs` gets the names of what those give.
Model withEndpointsCalled(Model model, std::vector<std::string>& outputs);

}  // namespace grapnel
