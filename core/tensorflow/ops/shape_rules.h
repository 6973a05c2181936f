#pragma once
#include "core/ops/shapes.h"

// The shape rules of the ops that only TensorFlow has.

namespace grapnel::shapes {

// Arithmetic
void bitcast(Inference& inference);
void segmentReduce(Inference& inference);
void unsortedSegmentReduce(Inference& inference);

// Neural networks
void pool(Inference& inference);
void batchNorm(Inference& inference);
void batchNormGradient(Inference& inference);
void biasGradient(Inference& inference);
void crossEntropy(Inference& inference);
void inTopK(Inference& inference);
void cropAndResize(Inference& inference);
void imagePatches(Inference& inference);
// A quantized op gives the shape of its plain form, and then a minimum and a maximum.
template <ShapeRule kPlain>
void quantized(Inference& inference) {
  scalars(inference);
  inference.set(Shape());
  kPlain(inference);
}

// Moving elements about
template <int kInput>
void spelledBy(Inference& inference) {
  inference.set(inference.shapeFromValues(kInput));
}
void shapeOf(Inference& inference);
void invertPermutation(Inference& inference);
void permuteVector(Inference& inference);
void mapAxes(Inference& inference);
void unpad(Inference& inference);
void reductionAxesOfBroadcast(Inference& inference);
void concatOffset(Inference& inference);
void dynamicStitch(Inference& inference);

// Sources, state and control flow
template <int kRank>
void ofRank(Inference& inference) {
  inference.setAll(Shape::ofRank(kRank));
}
void declaredShape(Inference& inference);
void placeholderWithDefault(Inference& inference);
void variableHandle(Inference& inference);
void readVariable(Inference& inference);
void gatherFromVariable(Inference& inference);
void assign(Inference& inference);
void parallelIdentity(Inference& inference);
void switchBranches(Inference& inference);
void merge(Inference& inference);
void queue(Inference& inference);
void dequeue(Inference& inference);
void dequeueMany(Inference& inference);
void tensorArray(Inference& inference);
void tensorArrayRead(Inference& inference);
void tensorArrayGather(Inference& inference);
void tensorArrayConcat(Inference& inference);
void restore(Inference& inference);

// Decoding, parsing and sparse tensors
void decodeImage(Inference& inference);
void decodeRaw(Inference& inference);
void decodeWav(Inference& inference);
void spectrogram(Inference& inference);
void cepstrum(Inference& inference);
void parseExample(Inference& inference);
void splitStrings(Inference& inference);
void setOperation(Inference& inference);
void sparseReorder(Inference& inference);
void sparseReshape(Inference& inference);
void unique(Inference& inference);
void suppressBoxes(Inference& inference);

}  // namespace grapnel::shapes
