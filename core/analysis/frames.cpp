#include "core/analysis/frames.h"

#include <algorithm>
#include <unordered_map>

#include "core/graph/order.h"

namespace grapnel {

NodeSet nodesInLoops(const Graph& graph) {
  const auto enters = [](const Node* node) { return node->is(Kind::Enter); };
  NodeSet inside;
  if (std::ranges::none_of(graph.nodes(), enters)) return inside;

  std::unordered_map<NodeId, int> depthAfter;
  for (const Node* node : topologicalOrder(graph)) {
    int depth = 0;
    for (const NodeId source : sourcesOf(*node)) depth = std::max(depth, depthAfter[source]);
    if (enters(node)) ++depth;
    if (depth > 0) inside.insert(node->id);
    depthAfter[node->id] = node->is(Kind::Exit) ? depth - 1 : depth;
  }
  return inside;
}

}  // namespace grapnel
