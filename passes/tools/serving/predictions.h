#pragma once

#include "passes/tools/serving.h"

namespace grapnel {

// Whether the node works otherwise in training: a batch norm on each batch's own statistics, or a
// random draw.
bool actsAsInTraining(const Graph& graph, const Node& node);
bool normalizesByBatch(const Graph& graph, const Node& node);

// The tensors of the main graph that answer for an example: what its last layers give, before any
// label, loss or metric. Of several copies of the network, it takes the one most fit for inference.
std::vector<ServingPlan::Choice> findPredictions(const Model& model);

}  // namespace grapnel
