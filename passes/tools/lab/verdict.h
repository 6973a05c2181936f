#pragma once

#include "passes/tools/lab/lab.h"

namespace grapnel {

// Marks the variants that no other beats, and says which they are, or why that cannot be told.
// `engine` is empty for the times of Grapnel's own kernels.
std::string chooseBest(std::vector<VariantResult>& results, const Target& target,
                       const std::string& engine = "");

}  // namespace grapnel
