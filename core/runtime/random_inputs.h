#pragma once

#include "core/graph/graph.h"

namespace grapnel {

// Seeded values of a range that suits the tensor's readers: a variance, or what goes into a root or
// a logarithm, is positive. An unknown batch size is `batch`, and other open sizes are `extent`, or
// 3 for the colours of an image. With no `extent`, it fails on those.
Tensor randomInput(const Graph& graph, Port tensor, std::int64_t batch, std::uint32_t seed,
                   Dim extent = kUnknown);

// For a variable with no value: filters keep the size of their input, and vectors are positive.
Tensor randomWeight(DType dtype, const Dims& dims, std::uint32_t seed);

}  // namespace grapnel
