#pragma once

#include <set>
#include <span>

#include "core/graph/graph.h"

namespace grapnel::tflite {

// LiteRT lets a reshape share the memory of its input, and lets arithmetic write over an input that
// nothing else reads. It asks that of the first and the last tensor in the same memory, but not of
// those between. These are the tensors that it may so write over while another op still needs the
// values, if the nodes run in this order.
std::set<Port> overwrittenTooSoon(const Graph& graph, std::span<const Node* const> order);

// The writer leaves Identity nodes out.
Port pastIdentities(const Graph& graph, Port tensor);

}  // namespace grapnel::tflite
