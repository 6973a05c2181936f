#pragma once

#include <optional>

#include "core/graph/graph.h"

namespace grapnel {

struct LayoutDecision {
  Layout layout = Layout::Unknown;
  // The op that fixes it; null where the layout is unknown.
  const Node* decider = nullptr;
};

// A tensor's layout: the one that it was given upstream, or else the one that the nearest ops
// downstream expect of it, as with a model's input. Quick enough for each visible edge.
Layout layoutOf(const Graph& graph, Port tensor);
// The same, and the node that decided it.
LayoutDecision decideLayout(const Graph& graph, Port tensor);

// An input that is in one layout and is taken to be in the other.
struct LayoutConflict {
  int input = 0;
  Layout given = Layout::Unknown;
};

// Also finds a Reshape that stands where a Transpose between the layouts was meant.
std::optional<LayoutConflict> layoutConflictAt(const Graph& graph, const Node& node);

}  // namespace grapnel
