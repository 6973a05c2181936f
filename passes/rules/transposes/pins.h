#pragma once

#include "core/analysis/reachable.h"
#include "passes/driver/context.h"

namespace grapnel {

// What fixes the order of the dimensions on one side of a transpose.
struct TransposePin {
  // Null where none is near.
  NodePtr node;
  // A clause: "conv1 works only with the channels last (NHWC)".
  std::string why;
};

TransposePin nearestPin(const Context& context, const Node& transpose, Direction side);

// Records for each Transpose that is left why it must stay.
void explainTransposes(Context& context, const Rule& rule);

}  // namespace grapnel
