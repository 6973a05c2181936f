#include "core/analysis/reachable.h"

#include <algorithm>
#include <utility>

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
