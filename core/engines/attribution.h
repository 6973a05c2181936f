#pragma once

#include "core/engines/engine_program.h"

namespace grapnel {

// Finds the node of the model behind each entry, and marks those that the engine inserted. Engines
// name what they make after the nodes or tensors that it was made from.
void attribute(std::vector<EngineTime>& times, const Model& model,
               const std::vector<std::string>& outputs);

}  // namespace grapnel
