#include "core/analysis/reachable.h"

#include <utility>

#include "core/graph/tensor_name.h"

namespace grapnel {

std::set<NodeId> reachableFrom(const Graph& graph, std::set<NodeId> nodes, Direction direction,
                               int edges) {
  std::erase_if(nodes, [&](NodeId id) { return !graph.find(id); });
  std::vector<NodeId> frontier(nodes.begin(), nodes.end());
  const auto reach = [&](NodeId id) {
    if (nodes.insert(id).second) frontier.push_back(id);
  };
  for (; edges > 0 && !frontier.empty(); --edges) {
    for (const NodeId id : std::exchange(frontier, {})) {
      if (direction == Direction::Upstream) {
        for (const Port input : graph[id].inputs) reach(input.node);
        continue;
      }
      for (const Use& use : graph.uses(id))
        if (!use.isControl()) reach(use.consumer);
    }
  }
  return nodes;
}

std::set<int> forEachNodeFrom(const Model& model, const CallGraph& calls, const NodeSet& nodes,
                              const NodeVisitor& visit) {
  std::set<int> reached{0};
  auto open = transformed(nodes, [](NodeId id) { return std::pair(0, id); });
  while (!open.empty()) {
    const auto [function, id] = open.back();
    open.pop_back();
    const Node& node = model.graph(function)[id];
    visit(function, node);
    for (const Call& call : calls.callsOf(node))
      if (reached.insert(call.function).second)
        for (const NodeId inner : model.graph(call.function).ids())
          open.emplace_back(call.function, inner);
  }
  return reached;
}

std::set<int> calledFunctions(const Model& model) {
  const std::vector<NodeId> all = model.graph().ids();
  return forEachNodeFrom(model, CallGraph(model), {all.begin(), all.end()},
                         [](int, const Node&) {});
}

void forEachNodeBefore(const Model& model, const std::vector<std::string>& outputs,
                       const NodeVisitor& visit) {
  const NodeSet needed = neededFor(model.graph(), NameIndex(model.graph()).getAll(outputs));
  forEachNodeFrom(model, CallGraph(model), needed, visit);
}

}  // namespace grapnel
