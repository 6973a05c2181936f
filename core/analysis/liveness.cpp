#include "core/analysis/liveness.h"

#include <algorithm>
#include <set>

#include "core/analysis/weights.h"
#include "core/graph/order.h"

namespace grapnel {

namespace {

bool isSwitch(const Node& node) { return node.is("Switch") || node.is("RefSwitch"); }

}  // namespace

std::vector<NodeId> nodesOf(const std::vector<Port>& ports) {
  std::vector<NodeId> nodes(ports.size());
  std::ranges::transform(ports, nodes.begin(), &Port::node);
  return nodes;
}

std::optional<bool> constantFlag(const Graph& graph, Port predicate) {
  bool negated = false;
  const Node* node = &graph[predicate.node];
  for (; node->is("Identity") || node->is("Squeeze") || node->is("LogicalNot") || isSwitch(*node);
       node = &graph.producer(*node, 0))
    negated = negated != node->is("LogicalNot");
  const Constant* value = node->constant();
  if (!value || value->dtype != DType::Bool || value->shape.elements() != 1) return std::nullopt;
  return (value->dense().toDoubles()[0] != 0) != negated;
}

std::optional<Port> untakenOutput(const Graph& graph, const Node& node) {
  if (!isSwitch(node) || node.inputCount() != 2) return std::nullopt;
  const std::optional<bool> flag = constantFlag(graph, node.inputs[1]);
  if (!flag) return std::nullopt;
  return Port{node.id, *flag ? 0 : 1};
}

NodeSet deadAfter(const Graph& graph, std::vector<Port> untaken) {
  constexpr int kWholeNode = -1;
  const std::set<Port> deadPorts(untaken.begin(), untaken.end());
  NodeSet dead;
  const auto givesNothing = [&](Port input) {
    return dead.contains(input.node) || deadPorts.contains(input) || closesLoop(graph[input.node]);
  };
  while (!untaken.empty()) {
    const Port port = untaken.back();
    untaken.pop_back();
    for (const Use& use : graph.uses(port.node)) {
      const Node& reader = graph[use.consumer];
      const bool merges = reader.is("Merge") || reader.is("RefMerge");
      if ((port.index != kWholeNode && use.output != port.index) || reader.is("ControlTrigger") ||
          (merges && !std::ranges::all_of(reader.inputs, givesNothing)))
        continue;
      if (dead.insert(reader.id).second) untaken.push_back({reader.id, kWholeNode});
    }
  }
  return dead;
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
  if (op.category == Category::Control) return node.is("NoOp");
  return op.registered && !op.signature.stateful && op.category != Category::Training &&
         !node.is("CheckNumerics") && !node.is("EnsureShape") && !op.name.starts_with("Scatter");
}

NodeSet unconditionalNodes(const Graph& graph) {
  NodeSet found;
  const auto isFound = [&](NodeId id) { return found.contains(id); };
  for (const Node* node : topologicalOrder(graph))
    if (isPure(*node) && std::ranges::all_of(node->inputs, isFound, &Port::node) &&
        std::ranges::all_of(node->controls, isFound))
      found.insert(node->id);
  return found;
}

}  // namespace grapnel
