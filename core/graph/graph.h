#pragma once

#include <compare>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/graph/node.h"
#include "core/graph/shared_array.h"
#include "core/graph/transformed.h"

namespace grapnel {

// One edge, as seen from the node that it leaves.
struct Use {
  static constexpr int kControl = -1;

  NodeId consumer = 0;
  // The consumer's input and the producer's output; both kControl on a control edge.
  int input = 0;
  int output = 0;

  bool isControl() const { return input == kControl; }
  auto operator<=>(const Use&) const = default;
};

// The edges that leave one node, sorted. A long list lies in pieces that copies share, so that a
// step which takes one reader from a weight does not pay for its thousands of others.
class Uses {
 public:
  class Iterator {
   public:
    using iterator_category = std::bidirectional_iterator_tag;
    using value_type = Use;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const Uses& uses, std::size_t piece) : uses_(&uses), piece_(piece) {}

    const Use& operator*() const { return uses_->piece(piece_)[index_]; }
    const Use* operator->() const { return &**this; }
    Iterator& operator++() {
      if (++index_ == uses_->piece(piece_).size()) *this = {*uses_, piece_ + 1};
      return *this;
    }
    Iterator& operator--() {
      index_ = (index_ == 0 ? uses_->piece(--piece_).size() : index_) - 1;
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, std::next(*this)); }
    Iterator operator--(int) { return std::exchange(*this, std::prev(*this)); }
    bool operator==(const Iterator&) const = default;

   private:
    const Uses* uses_ = nullptr;
    std::size_t piece_ = 0;
    std::size_t index_ = 0;
  };
  using value_type = Use;

  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, empty() ? 0 : later_.size() + 1}; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const Use& front() const { return first_.front(); }

  void insert(Use use);
  // It must be there.
  void erase(Use use);

 private:
  using Piece = std::vector<Use>;

  const Piece& piece(std::size_t index) const { return index == 0 ? first_ : *later_[index - 1]; }
  std::size_t pieceFor(Use use) const;
  Piece& edit(std::size_t index);

  // No piece is empty, unless it is the only one.
  Piece first_;
  std::vector<std::shared_ptr<Piece>> later_;
  std::size_t size_ = 0;
};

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
