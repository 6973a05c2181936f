#pragma once

#include "kernels/pointwise.h"
#include "kernels/tensor.h"

namespace grapnel::reference {

// What cpu::apply computes, in float64 or int64, for operands that it has checked. A unary function
// does not read `b`.
Tensor apply(Pointwise function, const Tensor& a, const Tensor& b, AlphaBeta coefficients,
             DType result);

// `a` where the bool `condition` holds, and else `b`, of the same type. All broadcast to `dims`.
Tensor select(const Tensor& condition, const Tensor& a, const Tensor& b, const Dims& dims);

}  // namespace grapnel::reference
