#include "core/analysis/liveness.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/graph/order.h"

namespace grapnel {

std::vector<NodeId> sourcesOf(const Node& node) {
  std::vector<NodeId> sources = nodesOf(node.inputs);
  sources.insert(sources.end(), node.controls.begin(), node.controls.end());
  return sources;
}

std::optional<bool> constantFlag(const Graph& graph, Port predicate) {
  if (const TensorType& type = graph.typeOf(predicate); type.dtype == DType::Bool && type.values &&
                                                        type.values->size() == 1 &&
                                                        allKnown(*type.values))
    return type.values->front() != 0;
  bool negated = false;
  const Node* node = &graph[predicate.node];
  for (; node->is(Kind::Identity) || node->is(Kind::Squeeze) || node->is(Kind::Not) ||
         node->is(Kind::Switch);
       node = &graph.producer(*node, 0))
    negated = negated != node->is(Kind::Not);
  const Constant* value = node->constant();
  if (!value || value->dtype != DType::Bool || value->shape.elements() != 1) return std::nullopt;
  return (value->dense().toDoubles()[0] != 0) != negated;
}

std::optional<Port> untakenOutput(const Graph& graph, const Node& node) {
  if (!node.is(Kind::Switch) || node.inputCount() != 2) return std::nullopt;
  const std::optional<bool> flag = constantFlag(graph, node.inputs[1]);
  if (!flag) return std::nullopt;
  return Port{node.id, *flag ? 0 : 1};
}

NodeSet downstreamOf(const Graph& graph, std::vector<Port> tensors,
                     const std::function<bool(const Use&, const NodeSet& found)>& follows) {
  NodeSet found;
  while (!tensors.empty()) {
    const Port tensor = tensors.back();
    tensors.pop_back();
    for (const Use& use : graph.uses(tensor.node))
      if ((tensor.index == kWholeNode || use.output == tensor.index) && follows(use, found) &&
          found.insert(use.consumer).second)
        tensors.push_back({use.consumer, kWholeNode});
  }
  return found;
}

NodeSet deadAfter(const Graph& graph, std::vector<Port> untaken) {
  const std::set<Port> deadPorts(untaken.begin(), untaken.end());
  return downstreamOf(graph, std::move(untaken), [&](const Use& use, const NodeSet& dead) {
    const auto givesNothing = [&](Port input) {
      return dead.contains(input.node) || deadPorts.contains(input) ||
             closesLoop(graph[input.node]);
    };
    const Node& reader = graph[use.consumer];
    return !reader.is(Kind::Trigger) &&
           (!reader.is(Kind::Merge) || std::ranges::all_of(reader.inputs, givesNothing));
  });
}

NodeSet upstreamOf(const Graph& graph, std::vector<NodeId> roots, const NodeSet& excluded) {
  NodeSet found;
  while (!roots.empty()) {
    const Node* node = graph.find(roots.back()).get();
    roots.pop_back();
    if (!node || excluded.contains(node->id) || !found.insert(node->id).second) continue;
    for (const Port input : node->inputs) roots.push_back(input.node);
    roots.insert(roots.end(), node->controls.begin(), node->controls.end());
  }
  return found;
}

NodeSet neededFor(const Graph& graph, const std::vector<Port>& outputs) {
  std::vector<Port> untaken;
  for (const Node* node : graph.nodes())
    if (const auto port = untakenOutput(graph, *node)) untaken.push_back(*port);
  return upstreamOf(graph, nodesOf(outputs), deadAfter(graph, std::move(untaken)));
}

bool isPure(const Node& node) {
  const Op& op = *node.op;
  if (op.category == Category::Control) return node.is(Kind::Group);
  return op.registered && !op.signature.stateful && op.category != Category::Training &&
         !op.has(Trait::HasEffect);
}

NodeSet unconditionalNodes(const Graph& graph) {
  NodeSet found;
  const auto isFound = [&](NodeId id) { return found.contains(id); };
  for (const Node* node : topologicalOrder(graph))
    if (isPure(*node) && std::ranges::all_of(sourcesOf(*node), isFound)) found.insert(node->id);
  return found;
}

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
