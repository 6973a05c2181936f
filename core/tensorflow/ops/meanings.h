// What TensorFlow's readers share with its shape rules and its kernels.
#pragma once

#include "core/ops/reading.h"

namespace grapnel {

// The window of a convolution, a pool or the gradient of either, on its way over x.
Slide slideOfFilter(const Reading& at, const Shape& x, const Shape& filter);
Slide slideOfPool(const Reading& at, const Shape& x);
// Its size and its stride along the channels, over which TensorFlow can pool too.
std::pair<Dim, Dim> windowAcrossChannels(const Reading& at);
meaning::FilterLayout filterLayoutOf(const Node& node);
cpu::Sampling samplingOf(const Node& node);
readers::SliceMasks masksOf(const Node& node);

}  // namespace grapnel
