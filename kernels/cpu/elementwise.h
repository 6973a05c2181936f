#pragma once

#include <string_view>

#include "kernels/tensor.h"

namespace grapnel::cpu {

// Functions are named as TensorFlow names them: "Relu", "AddV2", "ReluGrad".
bool isUnary(std::string_view function);
bool isBinary(std::string_view function);

// The result has the first operand's type, or is bool for a test. The narrow floats are computed in
// float32. `alpha` is the slope of the leaky functions.
Tensor apply(std::string_view function, const Tensor& x, double alpha = 0);
// Broadcasts as NumPy does.
Tensor apply(std::string_view function, const Tensor& a, const Tensor& b, double alpha = 0);

// `a` where the condition holds, and else `b`. All three broadcast.
Tensor select(const Tensor& condition, const Tensor& a, const Tensor& b);

}  // namespace grapnel::cpu
