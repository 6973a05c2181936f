#pragma once

#include "core/ops/shapes.h"

// The shape rules of the ops that have no twin in TensorFlow.
namespace grapnel::tflite::rules {

void input(Inference& inference);
void constant(Inference& inference);
void convolution(Inference& inference);
void transposedConvolution(Inference& inference);
void fullyConnected(Inference& inference);
void broadcasting(Inference& inference);
void concatenation(Inference& inference);
void gather(Inference& inference);

}  // namespace grapnel::tflite::rules
