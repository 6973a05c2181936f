#pragma once

#include "kernels/tensor.h"

namespace grapnel {

// Integers that stand for the real numbers from `min` to `max`.
struct Quantized {
  Tensor values;
  float min = 0;
  float max = 0;
};

struct QuantizedBatchNorm {
  Quantized x;
  Quantized mean;
  Quantized variance;
  Quantized offset;
  Quantized scale;
  float epsilon = 0;
  bool scales = true;
};

// quint8 NHWC in, qint32 out, in TensorFlow's fixed point: the range ±2²⁰, with 11 binary places.
Quantized run(const QuantizedBatchNorm& problem);

}  // namespace grapnel
