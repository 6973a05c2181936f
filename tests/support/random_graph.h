#pragma once

#include "core/graph/model.h"
#include "kernels/layout.h"

namespace grapnel::test {

// Layers on one input, x, that branch and join at random. With `runnable`, only such as the runtime
// has kernels for.
Model randomGraph(std::uint32_t seed, int layers, Layout layout, bool runnable = false);

}  // namespace grapnel::test
