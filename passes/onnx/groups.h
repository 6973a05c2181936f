#pragma once

#include "passes/rules/structure/groups.h"

namespace grapnel::onnx {

const grouping::Ops& groupOps();

}  // namespace grapnel::onnx
