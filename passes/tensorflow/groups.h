#pragma once

#include "passes/rules/structure/groups.h"

namespace grapnel {

const grouping::Ops& groupOpsOfTensorFlow();

}  // namespace grapnel
