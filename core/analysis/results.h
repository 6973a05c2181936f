#pragma once

#include "core/graph/model.h"

// For the formats that name their tensors.
namespace grapnel {

// Makes these tensors the outputs, each behind a node of the op `result`.
void declareResults(Model& model, const std::vector<std::string>& tensors, const Op& result);

}  // namespace grapnel
