#pragma once

#include "core/ops/meaning.h"

namespace grapnel::conversion {

// Whether each element of its result is one of an input's.
bool onlyPicks(const Meaning& meaning);

// No element of the tensor is farther from 0, judging by the ops before it. Infinite where they do
// not tell. A dimension is taken to be under 2^28, a gigabyte of floats.
double largestMagnitude(const Graph& graph, Port tensor);

}  // namespace grapnel::conversion
