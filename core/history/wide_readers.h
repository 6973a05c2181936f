#pragma once

#include <span>

#include "core/history/step.h"

namespace grapnel {

// A pass over the branches of such a node takes quadratic time if each step looks at all its
// inputs.
inline bool isWide(const Node& node) {
  constexpr int kMostUsualInputs = 64;
  return node.inputCount() > kMostUsualInputs;
}

// Whether the node is wide, and its types still hold after these changes, of which only `before` is
// filled in.
bool isWideAndUnaffected(const Graph& graph, const Node& node, std::span<const Change> changes);

}  // namespace grapnel
