#pragma once

#include "kernels/transpose.h"

namespace grapnel::cpu {

// For elements of two or four bytes.
void transposeMatrices(const Tensor& from, const MatrixBatch& batch, Tensor& to);

}  // namespace grapnel::cpu
