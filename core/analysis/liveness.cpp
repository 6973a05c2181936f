#include "core/analysis/liveness.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/graph/order.h"
#include "core/graph/tensor_name.h"

namespace grapnel {
namespace {

// Whether it reads only the shape of its input, as Shape and Size do.
bool measures(const Node& node) {
  return node.op->category == Category::Reshaping && !node.has(Trait::PassesOn) &&
         node.output().shape.rank() <= 1 &&
         (node.output().values || node.op->layout.outputs[0] == PortRole::Vector);
}

}  // namespace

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

Port pastIdentities(const Graph& graph, Port tensor) {
  while (graph[tensor.node].is(Kind::Identity)) tensor = graph[tensor.node].inputs.at(0);
  return tensor;
}

NodeSet neededByData(const Graph& graph, std::vector<NodeId> roots) {
  NodeSet needed;
  while (!roots.empty()) {
    const Node& node = graph[roots.back()];
    roots.pop_back();
    if (needed.insert(node.id).second)
      std::ranges::copy(nodesOf(node.inputs), std::back_inserter(roots));
  }
  return needed;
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

bool isSourceOfData(const Node& node) {
  return node.op->category == Category::Input && !node.is(Kind::Result) &&
         std::ranges::any_of(node.outputs.all(),
                             [](const TensorType& type) { return type.shape.rank() != 0; });
}

NodeSet dependentsOf(const Graph& graph, std::vector<Port> tensors) {
  return downstreamOf(graph, std::move(tensors), [&](const Use& use, const NodeSet&) {
    return !use.isControl() && !measures(graph[use.consumer]);
  });
}

NodeSet carriersOfData(const Graph& graph) {
  std::vector<Port> sources;
  for (const Node* node : graph.nodes())
    for (int port = 0; isSourceOfData(*node) && port < std::ssize(node->outputs); ++port)
      sources.push_back({node->id, port});
  NodeSet found = dependentsOf(graph, sources);
  for (const Port source : sources) found.insert(source.node);
  return found;
}

}  // namespace grapnel
