#pragma once

#include "kernels/tensor.h"

namespace grapnel::cpu {

// Over the dimensions from `first` up to `last`, as one. In float32 or wider.
Tensor softmax(const Tensor& logits, int first, int last);

}  // namespace grapnel::cpu
