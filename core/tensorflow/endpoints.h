#pragma once

#include "core/graph/model.h"

namespace grapnel {

// For a model that has functions and no signature. Its main graph then calls each function that
// programs can call, and reads each variable. Gives the names of the results.
std::vector<std::string> callEndpoints(Model& model);

}  // namespace grapnel
