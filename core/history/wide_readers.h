#pragma once

#include <span>

#include "core/history/step.h"

namespace grapnel {

// Such as a Concat of a thousand branches. A pass with a step for each branch would take quadratic
// time if each step looked at all the inputs.
inline bool isWide(const Node& node) {
  constexpr int kMostUsualInputs = 64;
  return node.inputCount() > kMostUsualInputs;
}

// Whether the node is wide, and these changes leave its types as they are. That is told from the
// changed inputs alone. Only `before` is read of each change.
bool isWideAndUnaffected(const Graph& graph, const Node& node, std::span<const Change> changes);

}  // namespace grapnel
