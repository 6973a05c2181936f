#pragma once

#include <span>

#include "core/history/step.h"

namespace grapnel {

// Whether the node has many inputs, and its types still hold after these changes, of which only
// `before` is filled in. A pass over the branches of a wide concatenation would else infer that
// anew at each step.
bool isWideAndUnaffected(const Graph& graph, const Node& node, std::span<const Change> changes);

}  // namespace grapnel
