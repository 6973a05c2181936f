#pragma once

#include "passes/driver/context.h"

namespace grapnel::norms {

// Conv → Mul → Add   becomes   Conv', where the constants hold one value for each channel.
constexpr Rule kScale{"fold-layers", "scales and biases", "fold-scale"};
void foldScale(Context& context, const Node& node);

}  // namespace grapnel::norms
