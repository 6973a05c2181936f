#pragma once

// What a batch norm computes, apart from how. Each backend has a `run` for both problems.

#include <optional>

#include "kernels/layout.h"
#include "kernels/tensor.h"

namespace grapnel {

// oneDNN's blocked layout is N × ⌈C/16⌉ × H × W × 16.
constexpr std::int64_t kChannelBlock = 16;

// The data is float32, float16 or bfloat16; the vectors, one value per channel, are float32.
struct BatchNormBase {
  Tensor x;
  Tensor scale;
  Tensor mean;
  Tensor variance;
  Layout layout = Layout::ChannelsLast;
  // The channels come in blocks, and `layout` does not apply. On the CPU only.
  bool blocked = false;
  bool training = false;
  float epsilon = 1e-3F;
};

// y = relu((x − mean) / √(variance + ε) · scale + offset + side). In training, the batch's own
// statistics normalize it, and `mean` and `variance` are the running ones, which may be empty.
struct BatchNorm : BatchNormBase {
  Tensor offset;
  std::optional<Tensor> side;
  bool relu = false;
  // The batch's share in the new running statistics.
  float averageFactor = 1;
};

struct BatchNormResult {
  Tensor y;
  // The new running statistics; the variance has Bessel's correction.
  Tensor mean;
  Tensor variance;
  // What the batch was normalized with, for the gradient.
  Tensor usedMean;
  Tensor usedVariance;
};

// `mean` and `variance` are those that the forward pass used. Unless `training`, they are frozen.
struct BatchNormGradient : BatchNormBase {
  Tensor dy;
  // The forward result, where that had a Relu.
  std::optional<Tensor> y;
  bool withSide = false;
};

struct BatchNormGradientResult {
  Tensor dx;
  Tensor dScale;
  Tensor dOffset;
  std::optional<Tensor> dSide;
};

// The data as images × groups × length, where the `width` channels of a group alternate along it.
struct Geometry {
  std::int64_t channels = 0;
  std::int64_t images = 0;
  std::int64_t groups = 0;
  std::int64_t length = 0;
  std::int64_t width = 0;

  std::int64_t valuesPerChannel() const { return width > 0 ? images * length / width : 0; }
};

Geometry geometryOf(const BatchNormBase& problem);

// Checks the operands, and fails with the name of one that does not fit.
BatchNormResult allocateResult(const BatchNorm& problem);
BatchNormGradientResult allocateResult(const BatchNormGradient& problem);

}  // namespace grapnel
