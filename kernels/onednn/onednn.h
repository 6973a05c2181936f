#pragma once

#include <functional>
#include <string>

#include "kernels/batch_norm.h"

namespace grapnel::onednn {

// "oneDNN 3.13.4".
std::string version();

// oneDNN's batch norm as a peer: each call of the result runs it once. It writes the data, the used
// statistics and the gradients of `result`. Null where oneDNN has no kernel for the problem.
std::function<void()> prepare(const BatchNorm& problem, BatchNormResult& result);
std::function<void()> prepare(const BatchNormGradient& problem, BatchNormGradientResult& result);

}  // namespace grapnel::onednn
