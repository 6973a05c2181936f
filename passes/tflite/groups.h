#pragma once

#include "passes/rules/structure/groups.h"

namespace grapnel::tflite {

const grouping::Ops& groupOps();

}  // namespace grapnel::tflite
