#pragma once

#include "passes/driver/draft.h"

namespace grapnel {

// Null unless the node is a Transpose by a constant that runs whenever its input does.
const Dims* plainPermutation(const Graph& graph, const Node& node);

// Whether the permutation moves only dimensions of size 1, so that one Reshape does as well.
bool isReshape(const Shape& shape, const Dims& permutation);

// Whether the dimensions that are not `dropped` keep their order.
bool keepsOrder(const Dims& permutation, const std::vector<bool>& dropped);

// Null for a constant that is too large to permute, or holds no numbers.
ConstantPtr permutedConstant(const Graph& graph, Port tensor, const Dims& permutation);

// A plain Transpose of the tensor by this permutation, other than `except`.
const Node* findTranspose(const Graph& graph, Port tensor, const Dims& permutation,
                          const Node* except = nullptr);

// The tensor transposed: by undoing or sharing a Transpose if it can be, and else by a new one.
Port transposed(Draft& draft, Port tensor, const Dims& permutation, DType dtype);

// "NCHW", or else "the order 0, 2, 1".
std::string describeOrder(const Dims& permutation);

// A broadcast operand's shape, with ones before it up to that rank.
Shape paddedShape(const Shape& shape, int rank);

}  // namespace grapnel
