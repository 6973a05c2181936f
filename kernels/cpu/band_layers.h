// Convolutions and max pools of images that have their channels first, where oneDNN is slow. They
// take operands that have been checked and are not empty, and compute in float32. Each gives null
// for an image that does not suit it; see bands.h.

#pragma once

#include "kernels/onednn/layers.h"
#include "kernels/pointwise.h"

namespace grapnel::cpu {

// The filter is (H ×) W × in × out. The results are kept within `limits`.
onednn::Layer prepareConvolution(const Dims& image, const Tensor& filter, const Window& window,
                                 const std::optional<Tensor>& bias, Interval limits);

onednn::Layer prepareMaxPool(const Dims& image, const Window& window);

}  // namespace grapnel::cpu
