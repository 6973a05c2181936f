// The shape rules, and parts of rules, that serve every format.
#pragma once

#include "core/ops/inference.h"

namespace grapnel {

// The elements that a slice takes along one dimension of its input.
struct SliceRange {
  Dim start = 0;
  Dim stride = 1;
  Dim count = kUnknown;
};

namespace shapes {

template <int kInput>
void like(Inference& inference) {
  inference.set(inference.shape(kInput));
}

void scalars(Inference& inference);
void unchanged(Inference& inference);
void sameAsAll(Inference& inference);
void sizeOf(Inference& inference);
void einsum(Inference& inference);
void range(Inference& inference);
void constant(Inference& inference);
void concatenate(Inference& inference, int first, int count, Dim axis);

Shape joined(const Shape& front, const Shape& back);
// The dimensions from `first` up to `last`, where negative ones count from the end.
Shape part(const Shape& shape, Dim first, Dim last = kMaxRank);
// Works out the -1 among `dims`.
Shape reshaped(const Shape& input, Dims dims);
Shape gathered(const Shape& values, const Shape& indices, Dim axis, Dim batchDims);
Shape reduced(const Shape& input, const std::optional<Dims>& axes, bool keepsDims);

// These follow the small tensors with which graphs compute shapes. The calculation may be null.
using Calculation = Dim (*)(Dim, Dim);
Dim floorModulo(Dim a, Dim b);
Dim larger(Dim a, Dim b);
Dim smaller(Dim a, Dim b);
void combineValues(Inference& inference, Calculation calculate);
void reduceValues(Inference& inference, Calculation calculate);
void takeValues(Inference& inference, const SliceRange& range);
std::optional<Dims> chainedValues(const Inference& inference, int first, int count);
Dim valueAt(const Dims& values, Dim index);

}  // namespace shapes
}  // namespace grapnel
