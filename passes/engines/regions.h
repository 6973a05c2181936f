#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/graph/graph.h"

namespace grapnel::replay {

// What an engine knows a node by from one file to the next: the name of its tensor.
std::string keyOf(const Graph& graph, const Node& node);

// One node that differs. `before` is null for an added one, and `after` for a removed one.
struct ChangedNode {
  const Node* before = nullptr;
  const Node* after = nullptr;
  // False where only its types differ.
  bool redefined = true;
};

// Nodes that must change together for the graph to compute the same.
using Region = std::vector<ChangedNode>;

// How a graph differs from what an engine made of it. Both must outlive it.
class Comparison {
 public:
  Comparison(const Graph& before, const Graph& after);

  // In the order of the data's flow. Any of them can be applied without the others.
  std::vector<Region> regions() const;

  // A node of `after`, with the ids of `before`. What it reads must have one by now.
  Node translate(const Node& node) const;
  void pair(NodeId inAfter, NodeId inBefore) { ids_[inAfter] = inBefore; }

 private:
  std::optional<Port> translate(Port port) const;
  bool isRedefined(const Node& old, const Node& node) const;
  std::vector<ChangedNode> members() const;

  const Graph& before_;
  const Graph& after_;
  // From the ids of `after` to those of `before`.
  std::unordered_map<NodeId, NodeId> ids_;
  // A file has no feed points: its readers name the tensor that is fed.
  std::map<Port, Port> feedPoints_;
};

}  // namespace grapnel::replay
