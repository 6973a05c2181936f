#pragma once

#include "passes/driver/context.h"
#include "passes/driver/remark.h"

namespace grapnel::onnx {

std::vector<Remark> remarksOn(const Context& context);

}  // namespace grapnel::onnx
