#pragma once

#include <array>
#include <unordered_map>

#include "core/graph/graph.h"

namespace grapnel::layout {

// Tells which agnostic ops lie downstream of an op that this pass converted. Only those follow it
// into the new layout.
class Reach {
 public:
  // Nodes from `firstAdded` on are the pass's own.
  Reach(const Graph& graph, NodeId firstAdded, Layout original)
      : graph_(graph), firstAdded_(firstAdded), original_(original) {}

  // Whether the node turns a converted op's result back into the original layout.
  bool convertsBack(const Node& node, int rank) const;
  // Whether such a node feeds this one, directly or through agnostic ops.
  bool reaches(const Node& node, int rank);
  // Whether that holds for this one input, which must be data of that rank.
  bool reachesInput(const Node& node, int input, int rank);
  // Call before converting a node: it changes the answers downstream.
  void forgetFrom(NodeId node);

 private:
  const Graph& graph_;
  NodeId firstAdded_;
  Layout original_;
  // For ranks 4 and 5. Remembered, or a long chain would be walked once for each of its nodes.
  std::array<std::unordered_map<NodeId, bool>, 2> answers_;
};

}  // namespace grapnel::layout
