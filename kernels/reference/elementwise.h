#pragma once

#include <string_view>

#include "kernels/tensor.h"

namespace grapnel::reference {

// What cpu::apply computes, in float64 or int64, for operands that it has checked. A unary function
// does not read `b`.
Tensor apply(std::string_view function, const Tensor& a, const Tensor& b, double alpha,
             DType result);

}  // namespace grapnel::reference
