#pragma once

#include "kernels/tensor.h"

namespace grapnel::cpu {

enum class Unary : std::uint8_t { Relu, Relu6, Rsqrt, Sigmoid, Tanh };
enum class Binary : std::uint8_t { Add, Subtract, Multiply };

// The result has the first operand's type. The narrow floats are computed in float32, and integers
// in float64.
Tensor apply(Unary op, const Tensor& x);
// Broadcasts as NumPy does.
Tensor apply(Binary op, const Tensor& a, const Tensor& b);

}  // namespace grapnel::cpu
