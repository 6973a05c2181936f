// The shape rules and kernels of the ops that only ONNX has.
#pragma once

#include "core/ops/invocation.h"
#include "core/ops/shapes.h"

namespace grapnel::onnx::rules {

void input(Inference& inference);
void result(Inference& inference);
void storedConstant(Inference& inference);
void overridable(Inference& inference);

void batchNorm(Inference& inference);
void dynamicQuantize(Inference& inference);
void recurrent(Inference& inference);
void attention(Inference& inference);
void spectrogram(Inference& inference);
void gridSample(Inference& inference);
void roiAlign(Inference& inference);
void suppressBoxes(Inference& inference);
void encodeCategories(Inference& inference);
void classify(Inference& inference);
void regress(Inference& inference);
void selection(Inference& inference);
void drawn(Inference& inference);
void sequence(Inference& inference);
void concatSequence(Inference& inference);

Tensors gatherElements(const Invocation& call);
Tensors scatterNd(const Invocation& call);
Tensors makeSequence(const Invocation& call);
Tensors joinSequence(const Invocation& call);

}  // namespace grapnel::onnx::rules
