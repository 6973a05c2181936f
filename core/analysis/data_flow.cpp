#include "core/analysis/data_flow.h"

#include <algorithm>

namespace grapnel {
namespace {

// Whether it reads only the shape of its input, as Shape and Size do.
bool measures(const Node& node) {
  return node.op->category == Category::Reshaping && !node.has(Trait::PassesOn) &&
         node.output().shape.rank() <= 1 &&
         (node.output().values || node.op->layout.outputs[0] == PortRole::Vector);
}

}  // namespace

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
