// What the writer must know of LiteRT: the versions of its ops, and how it shares memory.
#pragma once

#include <array>
#include <set>
#include <span>
#include <string>

#include "core/graph/graph.h"

namespace grapnel::tflite {

// The first version of the node's op that can do its work, for the nodes that rules build.
int lowestVersion(const Graph& graph, const Node& node);

// A release of the TensorFlow Lite runtime, as "2.9.0". LiteRT carries that count on.
class Release {
 public:
  // Reads as far as the text is a number of that form.
  explicit Release(std::string_view text = "");

  std::string text() const;
  auto operator<=>(const Release&) const = default;

 private:
  std::array<int, 3> numbers_{};
};

// The first release that runs the node at this version of its op.
Release oldestRuntimeFor(const Graph& graph, const Node& node, int version);

// LiteRT lets a reshape share the memory of its input, and lets arithmetic write over an input that
// nothing else reads. It asks that of the first and the last tensor in the same memory, but not of
// those between. These are the tensors that it may so write over while another op still needs the
// values, if the nodes run in this order.
std::set<Port> overwrittenTooSoon(const Graph& graph, std::span<const Node* const> order);

// The nodes that depend on no input's values, and that LiteRT may so compute while it prepares the
// graph. If a branch returns what one of them gives, its second run frees memory of its caller.
std::set<NodeId> computedAhead(const Graph& graph);

}  // namespace grapnel::tflite
