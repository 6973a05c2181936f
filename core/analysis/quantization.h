// Between real numbers and the integers that stand for them.
#pragma once

#include "core/ops/meaning.h"

namespace grapnel {

// Unset unless its scales are constant floats, for the whole tensor or for each slice.
std::optional<Quantization> quantizationOf(const Graph& graph, const meaning::Quantize& quantize);

// The tensor's type, with a quantization also where a format has that only in the op that makes the
// integers, or in those that read them.
TensorType withQuantization(const Graph& graph, Port tensor);
// Where a tensor is only read to be quantized and made real again, the tensor that its readers get.
Port asItsReadersGetIt(const Graph& graph, Port tensor);

// In a shape that broadcasts over a tensor of this rank.
Tensor scalesOf(const Quantization& steps, int rank);
// Each leaves a tensor as it is where the type has no quantization.
Tensor realsOf(const Tensor& value, const TensorType& type);
Tensor integersOf(const Tensor& reals, const TensorType& type);

// A cast and a product with the scales is the other way to spell the dequantizing of weights.
bool castsInt8Weights(const Graph& graph, const Node& node);
// Whether it has weights or data in 8 or 16 bits that stand for real numbers.
bool isNarrowed(const Graph& graph);

}  // namespace grapnel
