#include "core/analysis/data_flow.h"

#include <algorithm>

namespace grapnel {
namespace {

// From a tensor of any type, it gives a few integers that follow from the shape.
bool measures(const Node& node) {
  return node.op->category == Category::Reshaping && !node.has(Trait::PassesOn) &&
         node.output().shape.rank() <= 1 &&
         (node.output().values ||
          node.op->layout.outputs.starts_with(static_cast<char>(PortRole::Vector)));
}

}  // namespace

bool isSourceOfData(const Node& node) {
  return node.op->category == Category::Input && !node.is(Kind::Result) &&
         std::ranges::any_of(node.outputs.all(),
                             [](const TensorType& type) { return type.shape.rank() != 0; });
}

NodeSet dependentsOf(const Graph& graph, std::vector<Port> tensors) {
  constexpr int kEveryOutput = -1;
  NodeSet found;
  while (!tensors.empty()) {
    const Port tensor = tensors.back();
    tensors.pop_back();
    for (const Use& use : graph.uses(tensor.node))
      if (!use.isControl() && (tensor.index == kEveryOutput || use.output == tensor.index) &&
          !measures(graph[use.consumer]) && found.insert(use.consumer).second)
        tensors.push_back({use.consumer, kEveryOutput});
  }
  return found;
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
