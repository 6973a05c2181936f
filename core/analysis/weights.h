#pragma once

#include <optional>
#include <vector>

#include "core/graph/graph.h"

namespace grapnel {

// Whether the node only passes a weight on: a read of a variable, a cast, a reshape and the like.
bool relaysWeight(const Node& node);

bool isVariable(const Node& node);
// The type of the value of a variable or a constant.
const TensorType& heldBy(const Node& node);

// The constant that a tensor is, or that reaches it through Identity nodes; null if there is none.
ConstantPtr constantBehind(const Graph& graph, Port tensor);
// The same, or else the stored value of the variable that it reads.
ConstantPtr weightBehind(const Graph& graph, Port tensor);
// The value of a small tensor of which inference knows each element; null for any other.
ConstantPtr inferredValue(const TensorType& type);

bool isAllZero(const Constant& constant);

struct WeightStatistics {
  // Of the finite elements.
  double min = 0;
  double max = 0;
  double mean = 0;
  double deviation = 0;
  double zeros = 0;
  double notFinite = 0;
  // Counts in equal bins from `min` to `max`.
  std::vector<double> histogram;
};

// Empty for a constant that holds no numbers. A repeated value costs no more than a single one.
std::optional<WeightStatistics> statisticsOf(const Constant& constant, int bins);

}  // namespace grapnel
