// Formulas that sum along some dimensions.
#pragma once

#include "kernels/pointwise.h"
#include "kernels/tensor.h"

namespace grapnel {

// Over the dimensions from `first` up to `last`, as one. In float32 or wider.
Tensor logSoftmax(const Tensor& logits, int first, int last);
// The reduced dimensions stay, with size 1.
Tensor logSumExp(const Tensor& x, const Dims& axes);

// Which elements a running sum or product takes in.
struct Scan {
  // Add or Mul.
  Pointwise function = Pointwise::Add;
  bool exclusive = false;
  bool reverse = false;
};
Tensor scan(const Tensor& x, std::int64_t axis, const Scan& how);

// An RMS norm leaves the mean in.
enum class Centering : std::uint8_t { Mean, None };

struct Standardized {
  Tensor y;
  Tensor mean;
  Tensor variance;
  Tensor inverseDeviation;
};
Standardized standardize(const Tensor& x, const Dims& axes, double epsilon,
                         Centering centering = Centering::Mean);

// x · (bias + alpha · the sum of the squares of the channels within the radius)^−beta
struct LocalResponse {
  std::int64_t radius = 0;
  float bias = 0;
  float alpha = 0;
  float beta = 0;
};
// Of NHWC images.
Tensor normalize(const Tensor& images, const LocalResponse& response);

}  // namespace grapnel
