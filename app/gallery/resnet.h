#pragma once

#include "core/graph/model.h"

namespace grapnel {

// ResNet-50 for inference in float32, with seeded random weights.
Model resnet50();
// One step of its training in mixed precision: float16 data, float32 variables, and their update.
Model resnet50TrainingStep();

}  // namespace grapnel
