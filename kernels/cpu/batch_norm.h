#pragma once

#include "kernels/batch_norm.h"

namespace grapnel::cpu {

// `result` comes from allocateResult. For one number of threads, the results are the same from run
// to run.
void run(const BatchNorm& problem, BatchNormResult& result);
void run(const BatchNormGradient& problem, BatchNormGradientResult& result);

}  // namespace grapnel::cpu
