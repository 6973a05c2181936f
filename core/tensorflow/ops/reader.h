#pragma once

#include "core/graph/op_reader.h"

namespace grapnel {

const OpReader& tensorflowReader();

// Adapts its format, its window and its masks to transposed data.
void reorderAttributes(Reorderer& to);

}  // namespace grapnel
