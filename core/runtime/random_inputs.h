#pragma once

#include "core/graph/graph.h"

namespace grapnel {

// An unknown batch size is `batch`, and other open sizes are `extent`, or 3 for the colours of an
// image. With no `extent`, those stay open.
Shape madeUpShape(Shape shape, std::int64_t batch, Dim extent);
// For integers that a reader takes as sizes or steps, values that it can run with.
std::optional<Tensor> fittingSizes(const Graph& graph, Port tensor, const Dims& dims);
// Seeded values of that shape, in a range that suits the tensor's readers: a variance, or what goes
// into a root or a logarithm, is positive. Fails where a size stays open.
Tensor randomInput(const Graph& graph, Port tensor, std::int64_t batch, std::uint32_t seed,
                   Dim extent = kUnknown);

// For a variable with no value: filters keep the size of their input, and vectors are positive.
Tensor randomWeight(DType dtype, const Dims& dims, std::uint32_t seed);

}  // namespace grapnel
