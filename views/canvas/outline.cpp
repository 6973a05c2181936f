#include "views/canvas/outline.h"

#include <unordered_map>

#include "core/graph/order.h"

namespace grapnel {

Outline::Outline(const History& history, int function, StepRange range, const Roles& roles,
                 const std::set<Chore>& hidden) {
  std::unordered_map<NodeId, int> indices;
  const auto add = [&](const Graph& graph, const std::vector<NodeId>& ids) {
    for (const NodeId id : ids)
      if (roles[id] == Role::Box && !hidden.contains(roles.choreOf(id)) &&
          indices.try_emplace(id, std::ssize(boxes)).second)
        boxes.push_back(graph.find(id));
    for (const NodeId id : ids) {
      for (int input = 0; indices.contains(id) && input < graph[id].inputCount(); ++input) {
        const auto source = indices.find(roles.trace(graph, graph[id], input).source.node);
        if (source != indices.end() && !closesLoop(*boxes[source->second]))
          links.push_back({source->second, indices[id]});
      }
    }
  };
  Model model = history.at(range.from);
  add(model.graph(function), model.graph(function).ids());
  for (int number = range.from + 1; number <= range.to; ++number) {
    const Step& step = history.step(number);
    if (step.function != function) continue;
    applyStep(step, model);
    std::vector<NodeId> touched;
    for (const Change& change : step.changes)
      if (change.after) touched.push_back(change.id);
    add(model.graph(function), touched);
  }
}

}  // namespace grapnel
