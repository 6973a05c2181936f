// The pieces of which shape rules are made.
#pragma once

#include <span>

#include "core/ops/inference.h"
#include "kernels/pointwise.h"

namespace grapnel {

// Whether they are known to.
constexpr bool differ(Dim a, Dim b) { return isKnown(a) && isKnown(b) && a != b; }

namespace shapes {

template <int kInput>
void like(Inference& inference) {
  inference.set(inference.shape(kInput));
}

void scalars(Inference& inference);
void unchanged(Inference& inference);
void sameAsAll(Inference& inference);
void broadcasting(Inference& inference);
void constant(Inference& inference);

Shape joined(const Shape& front, const Shape& back);
// The dimensions from `first` up to `last`, where negative ones count from the end.
Shape part(const Shape& shape, Dim first, Dim last = kMaxRank);
// With a new dimension, which is the result's `axis`.
Shape inserted(const Shape& shape, Dim axis, Dim size);
// Works out the -1 among `dims`.
Shape reshaped(const Shape& input, Dims dims);
Shape gathered(const Shape& values, const Shape& indices, Dim axis, Dim batchDims);
Shape reduced(const Shape& input, const std::optional<Dims>& axes, bool keepsDims);

// These follow the small tensors with which graphs compute shapes.
bool canCalculate(Pointwise function);
// Of one operand, or of several in turn.
Dim calculate(Pointwise function, const Dims& operands);
// Unset for any but a small constant of integers.
std::optional<Dims> integersIn(const Constant& constant);
std::optional<Dims> chainedValues(const Inference& inference, std::span<const Port> parts);
Dim valueAt(const Dims& values, Dim index);

}  // namespace shapes
}  // namespace grapnel
