#pragma once

#include "passes/driver/format_passes.h"

namespace grapnel {

extern const FormatPasses kTensorFlowPasses;

}  // namespace grapnel
