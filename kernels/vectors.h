#pragma once

#include <algorithm>
#include <limits>

#include "kernels/batch_norm.h"
#include "kernels/channel_math.h"

namespace grapnel {

// Where a backend keeps a tensor's elements. This one leaves them where they are.
struct InPlace {
  const float* operator()(const Tensor& tensor) const { return tensor.data<float>(); }
  float* operator()(Tensor& tensor) const { return tensor.data<float>(); }
};

template <class Place = InPlace>
ForwardVectors vectorsOf(const BatchNorm& problem, BatchNormResult& result, Place&& at = {}) {
  return {at(problem.scale), at(problem.offset),   at(problem.mean),    at(problem.variance),
          at(result.mean),   at(result.variance),  at(result.usedMean), at(result.usedVariance),
          problem.epsilon,   problem.averageFactor};
}

template <class Place = InPlace>
GradientVectors vectorsOf(const BatchNormGradient& problem, BatchNormGradientResult& result,
                          Place&& at = {}) {
  return {at(problem.scale),  at(problem.mean), at(problem.variance), at(result.dScale),
          at(result.dOffset), problem.epsilon,  problem.training};
}

// As in TensorFlow, the statistics of no data are NaN, and its gradients are zero.
inline void fillForEmptyData(BatchNormResult& result) {
  for (Tensor* vector : {&result.mean, &result.variance, &result.usedMean, &result.usedVariance})
    std::fill_n(vector->data<float>(), vector->size(), std::numeric_limits<float>::quiet_NaN());
}

inline void fillForEmptyData(BatchNormGradientResult& result) {
  for (Tensor* vector : {&result.dScale, &result.dOffset})
    std::fill_n(vector->data<float>(), vector->size(), 0.0F);
}

}  // namespace grapnel
