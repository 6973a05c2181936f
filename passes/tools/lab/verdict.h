#pragma once

#include "passes/tools/lab/lab.h"

namespace grapnel {

// Marks the variants that no other beats, and says which they are, or why that cannot be told.
std::string chooseBest(std::vector<VariantResult>& results, const Target& target);

}  // namespace grapnel
