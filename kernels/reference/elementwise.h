#pragma once

#include "kernels/pointwise.h"
#include "kernels/tensor.h"

namespace grapnel::reference {

// What cpu::apply computes, in float64 or int64, for operands that it has checked. A unary function
// does not read `b`.
Tensor apply(Pointwise function, const Tensor& a, const Tensor& b, AlphaBeta coefficients,
             DType result);

}  // namespace grapnel::reference
