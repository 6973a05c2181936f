#pragma once

#include "core/graph/model.h"
#include "passes/pipeline.h"

namespace grapnel {

// A small residual network in NHWC, with seeded random weights.
Model exampleModel();

// Settings under which the example has wrap, extend, cancel and fuse steps.
Pipeline examplePipeline();

}  // namespace grapnel
