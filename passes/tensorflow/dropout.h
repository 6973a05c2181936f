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

}  // namespace grapnel
