#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/graph/model.h"

namespace grapnel {

// A model to experiment on.
struct Specimen {
  Model model;
  std::vector<std::string> outputs;
  // For each Placeholder that stands for an edge, the tensor that it was in the whole graph.
  std::map<std::string, Port> entries;
};

// The nodes as a model of their own, under their own ids. They take their weights along, and each
// other edge that enters becomes a Placeholder.
Specimen extract(const Model& model, int function, const std::set<NodeId>& nodes);

// Sets the first dimension of each entering image or matrix; with `onlyIfOpen`, of those that leave
// it open.
void setBatch(Specimen& specimen, std::int64_t batch, bool onlyIfOpen);

}  // namespace grapnel
