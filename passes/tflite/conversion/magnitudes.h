#pragma once

#include "core/graph/graph.h"

namespace grapnel::tflite {

// No element of the tensor is farther from 0, judging by the TFLite ops before it. Infinite where
// they do not tell. A dimension is taken to be under 2^28, a gigabyte of floats.
double largestMagnitude(const Graph& graph, Port tensor);

}  // namespace grapnel::tflite
