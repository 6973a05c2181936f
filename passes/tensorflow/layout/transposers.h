#pragma once

#include "passes/driver/context.h"
#include "passes/tensorflow/layout/conversion.h"

namespace grapnel::layout {

// Why Grappler would not convert this op at this rank, wherever it stands.
Obstacle checkKernel(const Node& node, int rank);

// What it takes to run the node in the pipeline's layout, read off its row of the op table, or the
// fact that rules it out. Whether that is worth doing is for the caller to say.
Match<Conversion> planConversion(const Context& context, const Node& node);

// The same for an op whose inputs each have an output of their own: only `inputs` are converted.
Match<Conversion> planParallelConversion(const Context& context, const Node& node,
                                         const std::vector<int>& inputs);

}  // namespace grapnel::layout
