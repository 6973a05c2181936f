#include "core/graph/graph.h"

#include <algorithm>
#include <utility>

#include "core/graph/shared_array.h"

namespace grapnel {
namespace {

// Calls visit(producer, use) for each edge into `node` that `other` does not have too.
template <class Visitor>
void forEdgesOnlyIn(const Node* node, const Node* other, Visitor visit) {
  if (!node) return;
  for (int i = 0; i < node->inputCount(); ++i) {
    const Port from = node->inputs[i];
    if (!other || i >= other->inputCount() || other->inputs[i] != from)
      visit(from.node, Use{node->id, i, from.index});
  }
  if (other && other->controls == node->controls) return;
  for (const NodeId from : node->controls) visit(from, Use{node->id, Use::kControl, Use::kControl});
}

}  // namespace

const NodePtr& Graph::find(NodeId id) const {
  static const NodePtr kNone;
  const Slot* slot = slots_.find(id);
  return slot ? slot->node : kNone;
}

std::vector<const Node*> Graph::nodes() const {
  std::vector<const Node*> all;
  all.reserve(size_);
  slots_.forEach([&](const Slot& slot) {
    if (slot.node) all.push_back(slot.node.get());
  });
  return all;
}

std::vector<NodeId> Graph::ids() const { return transformed(nodes(), &Node::id); }

std::vector<NodeId> Graph::idsWhere(const std::function<bool(const Node&)>& test) const {
  std::vector<NodeId> found;
  for (const Node* node : nodes())
    if (test(*node)) found.push_back(node->id);
  return found;
}

const Node* Graph::findByName(std::string_view name) const {
  const auto all = nodes();
  const auto found = std::ranges::find(all, name, &Node::name);
  return found == all.end() ? nullptr : *found;
}

const Uses& Graph::uses(NodeId id) const {
  static const Uses kNone;
  const Slot* slot = slots_.find(id);
  return slot && slot->uses ? *slot->uses : kNone;
}

const Node& Graph::producer(const Node& node, int input) const {
  static const Node kAbsent;
  return input >= 0 && input < node.inputCount() ? (*this)[node.inputs[input].node] : kAbsent;
}

const TensorType& Graph::inputType(const Node& node, int input) const {
  const bool exists = input >= 0 && input < node.inputCount();
  return producer(node, input).output(exists ? node.inputs[input].index : 0);
}

std::string Graph::nameOf(Port port) const {
  const Node& node = (*this)[port.node];
  if (const Label* label = node.label(port.index); label && !label->name.empty())
    return label->name;
  const std::string& name = node.name;
  return port.index == 0 ? name : name + ":" + std::to_string(port.index);
}

void Graph::put(NodeId id, NodePtr node) {
  const Node* added = node.get();
  const NodePtr removed = std::exchange(slots_.edit(id).node, std::move(node));
  size_ = size_ + (added ? 1 : 0) - (removed ? 1 : 0);
  forEdgesOnlyIn(removed.get(), added,
                 [this](NodeId from, Use use) { makeUnique(slots_.edit(from).uses).erase(use); });
  forEdgesOnlyIn(added, removed.get(),
                 [this](NodeId from, Use use) { makeUnique(slots_.edit(from).uses).insert(use); });
}

Port Graph::put(Node node) {
  const NodeId id = node.id;
  put(id, std::make_shared<Node>(std::move(node)));
  return {id, 0};
}

void Graph::change(NodeId id, const std::function<void(Node&)>& edit) {
  Node node = (*this)[id];
  edit(node);
  put(std::move(node));
}

void Graph::setOutputs(NodeId id, std::vector<TensorType> outputs) {
  NodePtr& node = slots_.edit(id).node;
  if (node.use_count() != 1) node = std::make_shared<Node>(*node);
  std::const_pointer_cast<Node>(node)->outputs = std::move(outputs);
}

void Uses::insert(Use use) {
  constexpr std::ptrdiff_t kLongestPiece = 512;
  const std::size_t index = pieceFor(use);
  Piece& piece = edit(index);
  piece.insert(std::ranges::upper_bound(piece, use), use);
  ++size_;
  if (std::ssize(piece) <= kLongestPiece) return;
  const auto middle = piece.begin() + kLongestPiece / 2;
  later_.insert(later_.begin() + index, std::make_shared<Piece>(middle, piece.end()));
  piece.erase(middle, piece.end());
}

void Uses::erase(Use use) {
  const std::size_t index = pieceFor(use);
  Piece& piece = edit(index);
  piece.erase(std::ranges::lower_bound(piece, use));
  --size_;
  if (!piece.empty() || later_.empty()) return;
  if (index == 0) first_ = *later_.front();
  later_.erase(later_.begin() + (index == 0 ? 0 : index - 1));
}

std::size_t Uses::pieceFor(Use use) const {
  return std::ranges::upper_bound(later_, use, {},
                                  [](const auto& piece) { return piece->front(); }) -
         later_.begin();
}

Uses::Piece& Uses::edit(std::size_t index) {
  return index == 0 ? first_ : makeUnique(later_[index - 1]);
}

}  // namespace grapnel
