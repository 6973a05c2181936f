// What the plan for an inference model needs to know of TensorFlow's ops.
#pragma once

#include "core/graph/graph.h"

namespace grapnel {

struct DropoutSetting {
  Port tensor;
  // As --set takes it.
  std::string value;
};

// For the node that draws a dropout's mask, the inputs or constants that hold its rate, its
// scale and its shape, with the values at which it changes nothing. Empty for any other node, and
// for a dropout that has those values.
std::vector<DropoutSetting> settingsThatStopDropout(const Graph& graph, const Node& draw);

// For a tensor that is taken from a queue which declares no shapes, that of what is put in. Unknown
// for any other tensor, and where the queue is filled with several shapes.
Shape shapeOfQueued(const Graph& graph, Port taken);

}  // namespace grapnel
