#pragma once

#include "passes/driver/format_passes.h"

namespace grapnel::onnx {

extern const FormatPasses kPasses;

}  // namespace grapnel::onnx
