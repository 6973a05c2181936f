#pragma once

// All use of oneDNN, whose versions 2 and 3 differ.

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

// Its lists have one value for each spatial dimension.
struct Convolution {
  Layout layout = Layout::ChannelsLast;
  Dims strides;
  Dims dilations;
  Dims padBefore;
  Dims padAfter;
};

// In float32. The filter is (D ×) H × W × in × out; with fewer inputs than x has channels, it is
// grouped.
Tensor convolve(const Tensor& x, const Tensor& filter, const Convolution& convolution);

}  // namespace grapnel::onednn
