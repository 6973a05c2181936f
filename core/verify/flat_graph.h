#pragma once

#include <unordered_map>

#include "core/graph/dialect.h"
#include "core/graph/graph.h"

namespace grapnel {

// The data flow of two models in one graph, in which each computation stands once: what both do
// alike is the same node. A node comes after those that it reads, and has no control edges.
class FlatGraph {
 public:
  explicit FlatGraph(const Dialect& dialect) : dialect_(dialect) {}

  const Dialect& dialect() const { return dialect_; }
  const Graph& graph() const { return graph_; }
  const Node& operator[](NodeId id) const { return graph_[id]; }

  // An op that is not pure is the same as another only under the same name.
  std::optional<NodeId> find(const Node& node) const;
  // Its outputs may say what is known of it beyond what its inputs tell.
  NodeId add(Node node);
  Port constant(const ConstantPtr& value);
  Port transposed(Port tensor, Dims permutation);

  Node assembled(Blueprint blueprint);
  bool dependsOnlyOnConstants(NodeId id) const { return constant_[id]; }
  // On the sizes of tensors too, as a detector's anchors do, but on no other values.
  bool dependsOnlyOnSizes(NodeId id) const { return bySizes_[id]; }

 private:
  const Dialect& dialect_;
  Graph graph_;
  std::unordered_multimap<std::size_t, NodeId> byHash_;
  std::vector<bool> constant_;
  std::vector<bool> bySizes_;
};

// Whether two nodes do the same to their inputs.
bool sameOperation(const Node& a, const Node& b);

}  // namespace grapnel
