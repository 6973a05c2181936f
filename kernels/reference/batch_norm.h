#pragma once

#include "kernels/batch_norm.h"

namespace grapnel::reference {

// The definition, element by element in float64. All results are float64.
BatchNormResult run(const BatchNorm& problem);
BatchNormGradientResult run(const BatchNormGradient& problem);

}  // namespace grapnel::reference
