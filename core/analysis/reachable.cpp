#include "core/analysis/reachable.h"

#include <utility>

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

}  // namespace grapnel
