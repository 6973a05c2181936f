#include "core/tensorflow/endpoints.h"

#include <fmt/format.h>

#include "core/analysis/model_inference.h"
#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"

namespace grapnel {

std::vector<std::string> callEndpoints(Model& model) {
  std::vector<std::string> outputs;
  Graph& graph = model.functions[0].graph;
  const auto add = [&](std::string name, OpName op, std::vector<Port> inputs,
                       Attributes attributes) {
    const NodeId id = model.nextId++;
    graph.put(id, std::make_shared<Node>(Node{.id = id,
                                              .name = std::move(name),
                                              .op = &tensorflowOp(op),
                                              .inputs = std::move(inputs),
                                              .attributes = std::move(attributes)}));
    return Port{id, 0};
  };
  for (const Node* node : graph.nodes())
    if (node->is(op::VarHandleOp) && isNumeric(node->dtype(attr::dtype)))
      outputs.push_back(graph.nameOf(add(node->name + ".value", op::ReadVariableOp, {{node->id, 0}},
                                         {{attr::dtype, node->dtype(attr::dtype)}})));

  for (const Function& function : model.functions) {
    if (!function.exported) continue;
    // TensorFlow takes names such as __inference_<lambda>_7 for a function, and not for a node.
    std::string name = "call." + function.name;
    std::erase_if(name, [](char c) { return c == '<' || c == '>'; });
    std::vector<Port> inputs;
    std::vector<DType> given;
    std::vector<DType> results;
    for (const NodeId id : function.arguments) {
      const Node& argument = function.graph[id];
      given.push_back(argument.dtype());
      inputs.push_back(add(fmt::format("{}.{}", name, argument.name), op::Placeholder, {},
                           {{attr::dtype, argument.dtype()},
                            {attr::shape, withoutSymbols(argument.output().shape)}}));
    }
    results.reserve(function.results.size());
    for (const NodeId id : function.results) results.push_back(function.graph[id].dtype());
    const Port call =
        add(name, op::StatefulPartitionedCall, inputs,
            {{attr::f, FunctionName{function.name}}, {attr::Tin, given}, {attr::Tout, results}});
    for (int port = 0; port < std::max<int>(std::ssize(results), 1); ++port)
      outputs.push_back(graph.nameOf({call.node, port}));
  }
  inferModel(model);
  return outputs;
}

}  // namespace grapnel
