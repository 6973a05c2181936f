#pragma once

#include "passes/driver/context.h"

namespace grapnel::norms {

// Conv → Mul → Add   becomes   Conv', where the constants hold one value for each channel.
void foldScale(Context& context, const Rule& rule, const Node& node);

}  // namespace grapnel::norms
