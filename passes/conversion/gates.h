#pragma once

#include "core/ops/meaning.h"
#include "passes/driver/match.h"

namespace grapnel::conversion {

// The GELU or the hard swish that is spelled out up to this node.
Match<meaning::Elementwise> findGate(const Graph& graph, const Node& last);

}  // namespace grapnel::conversion
