#pragma once

#include <optional>

#include "core/graph/graph.h"

namespace grapnel::norms {

// How a scale and a shift along one dimension of a node's result act on one of its inputs instead.
struct Passage {
  int input = 0;
  int axis = 0;
  // For each channel of the input, the channel of the result that it becomes.
  Dims channels;
};

struct Passages {
  std::vector<Passage> inputs;
  // False where the node adds zeros, which a shift before it would miss.
  bool passesShift = true;
  bool needsPositiveScale = false;
};

// Empty unless the node only moves, casts or averages the data of each channel.
std::optional<Passages> passagesThrough(const Graph& graph, const Node& node, int axis);

}  // namespace grapnel::norms
