#pragma once

#include "passes/tflite/conversion/lowering.h"

namespace grapnel::tflite {

// The recipes for Div and Mod.
Port divide(Lowering& to);
Port modulo(Lowering& to);

}  // namespace grapnel::tflite
