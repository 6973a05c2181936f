#pragma once

#include <optional>

#include "core/graph/graph.h"

namespace grapnel {

// The value of a predicate that is constant, or that a few ops compute from small constants.
std::optional<bool> computedFlag(const Graph& graph, Port predicate);

}  // namespace grapnel
