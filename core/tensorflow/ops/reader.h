#pragma once

#include "core/graph/op_reader.h"

namespace grapnel {

const OpReader& tensorflowReader();

// The attributes that change when a node's data is transposed: its format, its window, its axes and
// its masks.
Reordering permutedAttributes(const Node& node, const Dims& permutation);

}  // namespace grapnel
