#pragma once

#include "passes/driver/context.h"

namespace grapnel::norms {

// y = x·scale + shift along one dimension, in float64.
struct Affine {
  Port x;
  int axis = 0;
  Tensor scale;
  Tensor shift;
  // The nodes between x and the last one, upwards.
  std::vector<NodeId> chain;
  // False for a lone product, which needs no bias.
  bool shifts = true;
};

// The batch norm, or the Mul and Add by channel, that ends at this node.
Match<Affine> matchAffine(const Context& context, const Node& last);

// An Add or a Mul with one operand that is a constant vector.
struct ByChannel {
  Port x;
  int axis = 0;
  Tensor vector;
};

std::optional<ByChannel> byChannel(const Graph& graph, const Node& node);

}  // namespace grapnel::norms
