// The shape rules that rows of ONNX's op table name.
#pragma once

#include "core/onnx/ops/parameters.h"
#include "core/ops/shapes.h"

namespace grapnel::onnx::rules {

using namespace grapnel::shapes;

// Arithmetic
void broadcasting(Inference& inference);
void cast(Inference& inference);
void castLike(Inference& inference);
void choose(Inference& inference);
void quantize(Inference& inference);
void dequantize(Inference& inference);
void dynamicQuantize(Inference& inference);
void reduce(Inference& inference);
void matMul(Inference& inference);
void gemm(Inference& inference);
void topK(Inference& inference);

// Neural networks and classifiers
void convolution(Inference& inference);
void pool(Inference& inference);
void globalPool(Inference& inference);
void batchNorm(Inference& inference);
void layerNorm(Inference& inference);
void resize(Inference& inference);
void depthToSpace(Inference& inference);
void spaceToDepth(Inference& inference);
void recurrent(Inference& inference);
void attention(Inference& inference);
void spectrogram(Inference& inference);
void gridSample(Inference& inference);
void roiAlign(Inference& inference);
void suppressBoxes(Inference& inference);
void encodeCategories(Inference& inference);
void classify(Inference& inference);
void regress(Inference& inference);

// Sources, and moving elements about
void input(Inference& inference);
void result(Inference& inference);
void storedConstant(Inference& inference);
void overridable(Inference& inference);
void everyOutputLike(Inference& inference);
void shapeOf(Inference& inference);
void filled(Inference& inference);
void reshape(Inference& inference);
void flatten(Inference& inference);
void squeeze(Inference& inference);
void unsqueeze(Inference& inference);
void transpose(Inference& inference);
void expand(Inference& inference);
void tile(Inference& inference);
void concat(Inference& inference);
void split(Inference& inference);
void slice(Inference& inference);
void pad(Inference& inference);
void gather(Inference& inference);
void gatherNd(Inference& inference);
void oneHot(Inference& inference);
void nonZero(Inference& inference);
void selection(Inference& inference);
void drawn(Inference& inference);
void sequence(Inference& inference);
void concatSequence(Inference& inference);

}  // namespace grapnel::onnx::rules
