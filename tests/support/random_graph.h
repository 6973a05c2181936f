#pragma once

#include "core/graph/model.h"
#include "kernels/layout.h"

namespace grapnel::test {

// Layers on one input, x, that branch and join at random.
Model randomGraph(std::uint32_t seed, int layers, Layout layout);

}  // namespace grapnel::test
