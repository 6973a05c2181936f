#pragma once

// The shape rules that rows of the op table name. Each reads its node's inputs through Inference.

#include "core/ops/inference.h"

namespace grapnel::shapes {

// Arithmetic
template <int kInput>
void like(Inference& at) {
  at.set(at.shape(kInput));
}
void scalars(Inference& at);
void unchanged(Inference& at);
void sameAsAll(Inference& at);
void broadcasting(Inference& at);
void cast(Inference& at);
void bitcast(Inference& at);
void select(Inference& at);
void reduce(Inference& at);
void argMax(Inference& at);
void matMul(Inference& at);
void batchMatMul(Inference& at);
void einsum(Inference& at);
void range(Inference& at);
void topK(Inference& at);
void segmentReduce(Inference& at);
void unsortedSegmentReduce(Inference& at);

// Neural networks
void convolution(Inference& at);
void convolutionInputGradient(Inference& at);
void pool(Inference& at);
void batchNorm(Inference& at);
void batchNormGradient(Inference& at);
void biasGradient(Inference& at);
void crossEntropy(Inference& at);
void inTopK(Inference& at);
void resize(Inference& at);
void cropAndResize(Inference& at);
void imagePatches(Inference& at);
void depthToSpace(Inference& at);
void spaceToDepth(Inference& at);
void spaceToBatch(Inference& at);
void batchToSpace(Inference& at);
// A quantized op gives the shape of its plain form, and then a minimum and a maximum.
template <ShapeRule kPlain>
void quantized(Inference& at) {
  scalars(at);
  kPlain(at);
}

// Moving elements about
template <int kInput>
void spelledBy(Inference& at) {
  at.set(at.shapeFromValues(kInput));
}
void shapeOf(Inference& at);
void sizeOf(Inference& at);
void rankOf(Inference& at);
void fill(Inference& at);
void reshape(Inference& at);
void expandDims(Inference& at);
void squeeze(Inference& at);
void transpose(Inference& at);
void invertPermutation(Inference& at);
void permuteVector(Inference& at);
void mapAxes(Inference& at);
void pad(Inference& at);
void unpad(Inference& at);
void tile(Inference& at);
void oneHot(Inference& at);
void reductionAxesOfBroadcast(Inference& at);

// Cutting and joining
void concat(Inference& at);
void concatOffset(Inference& at);
void pack(Inference& at);
void unpack(Inference& at);
void split(Inference& at);
void splitBySizes(Inference& at);
void slice(Inference& at);
void stridedSlice(Inference& at);
void gather(Inference& at);
void gatherNd(Inference& at);
void dynamicStitch(Inference& at);
void where(Inference& at);

// Sources, state and control flow
template <int kRank>
void ofRank(Inference& at) {
  at.setAll(Shape::ofRank(kRank));
}
void constant(Inference& at);
void declaredShape(Inference& at);
void placeholderWithDefault(Inference& at);
void variableHandle(Inference& at);
void readVariable(Inference& at);
void gatherFromVariable(Inference& at);
void assign(Inference& at);
void parallelIdentity(Inference& at);
void switchBranches(Inference& at);
void merge(Inference& at);
void queue(Inference& at);
void dequeue(Inference& at);
void dequeueMany(Inference& at);
void tensorArray(Inference& at);
void tensorArrayRead(Inference& at);
void tensorArrayGather(Inference& at);
void tensorArrayConcat(Inference& at);
void restore(Inference& at);

// Decoding, parsing and sparse tensors
void decodeImage(Inference& at);
void decodeRaw(Inference& at);
void decodeWav(Inference& at);
void spectrogram(Inference& at);
void cepstrum(Inference& at);
void parseExample(Inference& at);
void splitStrings(Inference& at);
void setOperation(Inference& at);
void sparseReorder(Inference& at);
void sparseReshape(Inference& at);
void unique(Inference& at);
void suppressBoxes(Inference& at);

// Shared by several rules.
Shape joined(const Shape& front, const Shape& back);
// The dimensions from `first` up to `last`, where negative ones count from the end.
Shape part(const Shape& shape, Dim first, Dim last = kMaxRank);
// Works out the -1 among `dims`.
Shape reshaped(const Shape& input, Dims dims);
Shape gathered(const Shape& values, const Shape& indices, Dim axis, Dim batchDims);

}  // namespace grapnel::shapes
