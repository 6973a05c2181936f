#pragma once

#include <optional>

#include "kernels/layout.h"
#include "kernels/tensor.h"

namespace grapnel {

// Dimension i of the result is dimension permutation[i] of `from`.
Tensor transpose(const Tensor& from, const Dims& permutation);
// The same, into a tensor of the right shape and type.
void transpose(const Tensor& from, const Dims& permutation, Tensor& to);

// A permutation that comes down to transposing each of a batch of matrices, as a change of layout
// does.
struct MatrixBatch {
  std::int64_t count = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
};

std::optional<MatrixBatch> asMatrixBatch(const Dims& dims, const Dims& permutation);

// Between NCHW and oneDNN's blocked layout, whose last block is padded with zeros.
Tensor toBlocked(const Tensor& channelsFirst);
Tensor fromBlocked(const Tensor& blocked, std::int64_t channels);

}  // namespace grapnel
