#pragma once

#include "core/graph/model.h"

namespace grapnel {

// A small network as exporters leave it: with batch norms, a pad, shape arithmetic, and transposes
// around its channel-wise layers.
Model exportedNetwork();

}  // namespace grapnel
