#pragma once

#include "core/graph/model.h"

namespace grapnel {

// The tensors whose rank is known or stored, by the names that their file gives them.
std::vector<std::pair<std::string, const TensorType*>> rankedTensors(const Graph& graph);
// What `info --json` prints.
std::string describeAsJson(const Model& model, bool withShapes);

}  // namespace grapnel
