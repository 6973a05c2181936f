#include "core/analysis/results.h"

#include "core/analysis/summary.h"
#include "core/graph/tensor_name.h"
#include "core/ops/inference.h"

namespace grapnel {

void declareResults(Model& model, const std::vector<std::string>& tensors, const Op& result) {
  const Graph before = model.graph();
  const NameIndex names(before);
  Graph& graph = model.functions[0].graph;
  ModelSignature signature;
  for (const Port port : modelInputs(model))
    signature.inputs.push_back({before.nameOf(port), port});
  for (const Node* node : before.nodes())
    if (node->is(Kind::Result)) graph.put(node->id, nullptr);
  for (const std::string& tensor : tensors) {
    const Port port = names.get(tensor);
    NodePtr output = before.find(port.node);
    if (!output->is(Kind::Result)) {
      Node added{.id = model.nextId++,
                 .name = tensor + " (output)",
                 .op = &result,
                 .inputs = {port},
                 .labels = std::make_shared<std::vector<Label>>(1, Label{before.nameOf(port)})};
      added.outputs = inferOutputs(graph, added);
      output = std::make_shared<Node>(std::move(added));
    }
    graph.put(output->id, output);
    signature.outputs.push_back({tensor, {output->id, 0}});
  }
  model.signatures = {signature};
}

}  // namespace grapnel
