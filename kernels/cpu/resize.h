#pragma once

#include "kernels/tensor.h"

namespace grapnel::cpu {

struct Sampling {
  bool bilinear = true;
  bool alignCorners = false;
  bool halfPixelCenters = false;
};

// Of NHWC images, in float32.
Tensor resize(const Tensor& images, std::int64_t height, std::int64_t width, Sampling sampling);
// `height` and `width` are those of the images that were resized.
Tensor resizeGradient(const Tensor& dy, std::int64_t height, std::int64_t width, Sampling sampling);

// Each pixel is the mean of the area that it covers.
Tensor resizeByArea(const Tensor& images, std::int64_t height, std::int64_t width,
                    bool alignCorners);

}  // namespace grapnel::cpu
