#pragma once

#include <vector>

#include "passes/driver/match.h"

namespace grapnel::layout {

// The attributes that change when a node's data is transposed: its format, its window, its axes and
// its masks. It never answers NotACandidate.
Match<std::vector<Attribute>> permutedAttributes(const Node& node, const Dims& permutation);

}  // namespace grapnel::layout
