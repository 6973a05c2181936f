#pragma once

#include "core/graph/dialect.h"

namespace grapnel {

// Holds nodes against what TensorFlow checks when it imports a graph.
Dialect::Checker tensorflowChecker(const Model& model);

}  // namespace grapnel
