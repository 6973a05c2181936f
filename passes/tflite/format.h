#pragma once

#include "passes/driver/format_passes.h"

namespace grapnel::tflite {

extern const FormatPasses kPasses;

}  // namespace grapnel::tflite
