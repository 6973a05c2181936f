#pragma once

#include "kernels/cpu/row_functions.h"

namespace grapnel::cpu {

using FloatRow = void (*)(const Row<float>&);

// For the functions on which networks spend their time, in this machine's widest vectors. Null for
// the others.
FloatRow inVectors(Pointwise function);

// Of `length` neighbouring elements.
void softmaxOfRow(const float* x, std::int64_t length, float* y);

}  // namespace grapnel::cpu
