#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "core/graph/node.h"
#include "core/graph/shared_array.h"
#include "core/graph/transformed.h"
#include "core/graph/uses.h"

namespace grapnel {

// Nodes by id, with their consumers. A value: copies are cheap and independent.
class Graph {
 public:
  std::size_t size() const { return size_; }
  // Null for an id that is not in this graph.
  const NodePtr& find(NodeId id) const;
  const Node& operator[](NodeId id) const { return *find(id); }
  // In the order of their ids, which for loaded nodes is the order of the file.
  std::vector<const Node*> nodes() const;
  std::vector<NodeId> ids() const;
  std::vector<NodeId> idsWhere(const std::function<bool(const Node&)>& test) const;
  // Looks at every node; index the names yourself to find many.
  const Node* findByName(std::string_view name) const;

  // Sorted by consumer and input.
  const Uses& uses(NodeId id) const;
  // For an input that the node lacks, a stand-in about which nothing is known.
  const Node& producer(const Node& node, int input) const;
  const TensorType& inputType(const Node& node, int input) const;
  const TensorType& typeOf(Port port) const { return (*this)[port.node].output(port.index); }
  // The name that the file gives it, or else "conv" for output 0 and "split:1" for the others.
  std::string nameOf(Port port) const;

  // Adds, replaces or (with null) removes a node. It checks nothing: rules go through Draft.
  void put(NodeId id, NodePtr node);
  // The same, under the id that the node has. Gives its first output.
  Port put(Node node);
  // Replaces the node by a copy that `edit` has changed.
  void change(NodeId id, const std::function<void(Node&)>& edit);
  // Replaces the node with one of these types, or changes it in place if nothing else holds it.
  void setOutputs(NodeId id, std::vector<TensorType> outputs);

 private:
  struct Slot {
    NodePtr node;
    std::shared_ptr<Uses> uses;
  };

  SharedArray<Slot> slots_;
  std::size_t size_ = 0;
};

}  // namespace grapnel
