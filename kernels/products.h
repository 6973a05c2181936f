#pragma once

#include <string>

#include "kernels/tensor.h"

namespace grapnel {

// Of the last two dimensions; the others broadcast.
Tensor multiplyMatrices(const Tensor& a, bool transposeA, const Tensor& b, bool transposeB);

// An Einsum whose equation fits its operands. Each has a letter for each of its dimensions.
Tensor contract(std::span<const Tensor> operands, std::span<const std::string> letters,
                const std::string& result);

}  // namespace grapnel
