#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/graph/model.h"
#include "core/progress.h"

namespace grapnel {

// How to make an inference model of a training graph. The user may change any of it.
struct ServingPlan {
  struct Choice {
    std::string tensor;
    // A sentence.
    std::string why;
    // For a flag, as --set takes it.
    std::string value;
  };

  std::vector<Choice> inputs;
  std::vector<Choice> outputs;
  // Training flags and the rates of dropout.
  std::vector<Choice> flags;
  // The first size of each input. Unset leaves it open.
  std::optional<Dim> batch;
  // The codes of findings. `FindingKind::fixChangesNumbers` tells which to warn of.
  std::vector<std::string> fixes;
};

// A sentence on what shows that the model is a training graph; empty if it is none. It is quick.
std::string signOfTraining(const Model& model);

// For the model as it is read, with no assumptions.
ServingPlan proposeServing(const Model& model, const Progress& progress = {});
// The same, for outputs that the user has chosen.
ServingPlan proposeServing(const Model& model, const std::vector<std::string>& outputs,
                           const Progress& progress = {});

// The values of --input, --input-shape, --set, --keep and --fix.
struct ServingSettings {
  std::vector<std::string> inputs;
  std::vector<std::string> inputShapes;
  std::vector<std::string> values;
  std::vector<std::string> keep;
  std::vector<std::string> fixes;
};

// With these, the recommended passes carry the plan out. Fails on a tensor that the model lacks.
ServingSettings settingsFor(const Model& model, const ServingPlan& plan);

// Whether the node is a batch norm on each batch's own statistics.
bool normalizesByBatch(const Graph& graph, const Node& node);

// The tensors of the main graph that answer for an example: what its last layers give, before any
// label, loss or metric. Of several copies of the network, it takes the one most fit for inference.
std::vector<ServingPlan::Choice> findPredictions(const Model& model);

}  // namespace grapnel
