#pragma once

#include "kernels/tensor.h"

namespace grapnel::cpu {

enum class Reduction : std::uint8_t { Sum, Mean, Product, Max, Min };

// Accumulates floats in float64 and integers exactly, and leaves the reduced dimensions with
// size 1.
Tensor reduce(Reduction reduction, const Tensor& x, const Dims& axes);
// The position of the first largest or smallest element along an axis, which it drops.
Tensor positionOfExtreme(const Tensor& x, int axis, bool largest);

}  // namespace grapnel::cpu
