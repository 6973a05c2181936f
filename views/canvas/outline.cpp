#include "views/canvas/outline.h"

#include <span>
#include <unordered_map>

#include "core/graph/order.h"

namespace grapnel {
namespace {

std::unordered_map<NodeId, const CompositeBox*> byMember(
    const std::vector<CompositeBox>& composites) {
  std::unordered_map<NodeId, const CompositeBox*> compositeOf;
  for (const CompositeBox& composite : composites)
    for (const NodePtr& node : composite.nodes) compositeOf[node->id] = &composite;
  return compositeOf;
}

// Those of the node's composite, or else the node alone.
std::span<const NodePtr> membersOfBox(
    const std::unordered_map<NodeId, const CompositeBox*>& compositeOf, const NodePtr& node) {
  const auto composite = compositeOf.find(node->id);
  return composite == compositeOf.end() ? std::span(&node, 1) : std::span(composite->second->nodes);
}

std::vector<NodeId> nodesLeftBy(const Step& step) {
  std::vector<NodeId> ids;
  for (const Change& change : step.changes)
    if (change.after) ids.push_back(change.id);
  return ids;
}

bool isBorder(const Node& node) {
  return node.is(Kind::Input) || node.is(Kind::Argument) || node.is(Kind::Result);
}

void addBorder(Outline& outline, std::set<NodeId>& added, const NodePtr& node) {
  if (added.insert(node->id).second)
    (node->is(Kind::Result) ? outline.outputs : outline.inputs).push_back(node);
}

}  // namespace

Outline::Outline(const History& history, int function, StepRange range, const Roles& roles,
                 const std::set<Chore>& hidden, const std::vector<CompositeBox>& composites) {
  const auto compositeOf = byMember(composites);
  std::unordered_map<NodeId, int> indices;
  std::set<NodeId> borders;
  const auto addBox = [&](const NodePtr& node) {
    if (isBorder(*node)) return addBorder(*this, borders, node);
    if (indices.contains(node->id)) return;
    const std::span<const NodePtr> members = membersOfBox(compositeOf, node);
    for (const NodePtr& member : members) indices[member->id] = static_cast<int>(boxes.size());
    boxes.push_back(members[0]);
  };
  const auto addLinks = [&](const Graph& graph, NodeId id) {
    for (int input = 0; indices.contains(id) && input < graph[id].inputCount(); ++input) {
      const auto source = indices.find(roles.trace(graph, graph[id], input).source.node);
      if (source != indices.end() && source->second != indices[id] &&
          !closesLoop(*boxes[source->second]))
        links.push_back({source->second, indices[id]});
    }
  };
  const auto add = [&](const Graph& graph, const std::vector<NodeId>& ids) {
    for (const NodeId id : ids)
      if (roles[id] == Role::Box && !hidden.contains(roles.choreOf(id))) addBox(graph.find(id));
    for (const NodeId id : ids) addLinks(graph, id);
  };
  Model model = history.at(range.from);
  add(model.graph(function), model.graph(function).ids());
  for (int number = range.from + 1; number <= range.to; ++number) {
    const Step& step = history.step(number);
    if (step.function != function) continue;
    applyStep(step, model);
    add(model.graph(function), nodesLeftBy(step));
  }
}

}  // namespace grapnel
