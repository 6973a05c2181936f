#pragma once

#include "core/graph/model.h"

namespace grapnel {

// Where the work of the first signature is: the main graph, or, as long as a graph only hands its
// inputs to one function and returns the answer, that function.
int networkFunction(const Model& model);

}  // namespace grapnel
