#include "core/analysis/reachable.h"

#include <utility>

#include "core/analysis/calls.h"
#include "core/analysis/liveness.h"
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

std::set<int> calledFunctions(const Model& model) {
  const CallGraph calls(model);
  std::set<int> called{0};
  for (std::vector open{0}; !open.empty();) {
    const Graph& caller = model.graph(open.back());
    open.pop_back();
    for (const Node* node : caller.nodes())
      for (const Call& call : calls.callsOf(*node))
        if (called.insert(call.function).second) open.push_back(call.function);
  }
  return called;
}

void forEachNodeBefore(const Model& model, const std::vector<std::string>& outputs,
                       const std::function<void(int function, const Node&)>& visit) {
  const CallGraph calls(model);
  const NameIndex names(model.graph());
  std::vector<Port> tensors;
  tensors.reserve(outputs.size());
  for (const std::string& name : outputs) tensors.push_back(names.get(name));
  std::vector<std::pair<int, NodeId>> open;
  for (const NodeId id : neededFor(model.graph(), tensors)) open.emplace_back(0, id);
  for (std::set<int> seen; !open.empty();) {
    const auto [function, id] = open.back();
    open.pop_back();
    const Node& node = model.graph(function)[id];
    visit(function, node);
    for (const Call& call : calls.callsOf(node))
      if (seen.insert(call.function).second)
        for (const NodeId inner : model.graph(call.function).ids())
          open.emplace_back(call.function, inner);
  }
}

}  // namespace grapnel
