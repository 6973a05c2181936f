#include "core/analysis/builder.h"

#include <utility>

#include "core/analysis/model_inference.h"
#include "core/graph/tensor_name.h"
#include "core/ops/inference.h"

namespace grapnel {

std::string GraphBuilder::add(std::string name, std::string_view op,
                              const std::vector<std::string>& inputs, Attributes attributes) {
  Node node{.op = &model_.dialect->op(op), .attributes = std::move(attributes)};
  for (const std::string& input : inputs) {
    if (input.starts_with('^')) {
      node.controls.push_back(ids_.at(input.substr(1)));
    } else {
      node.inputs.push_back(portOf(input));
    }
  }
  return put(std::move(name), std::move(node));
}

std::string GraphBuilder::put(std::string name, Node node) {
  Graph& graph = model_.functions[0].graph;
  ids_[name] = node.id = model_.nextId++;
  node.name = name;
  node.device = device_;
  node.reader().complete(graph, node);
  node.outputs = inferOutputs(graph, node);
  graph.put(std::move(node));
  return name;
}

std::string GraphBuilder::input(std::string name, const Shape& shape, DType dtype) {
  Node node = model_.dialect->input({.dtype = dtype});
  node.reader().setShape(node, shape);
  return put(std::move(name), std::move(node));
}

std::string GraphBuilder::constant(std::string name, const Tensor& value) {
  return put(std::move(name), model_.dialect->constant(Constant::of(value)));
}

std::string GraphBuilder::weights(std::string name, Dims dims, double low, double high,
                                  DType dtype) {
  return constant(std::move(name),
                  Tensor::random(dtype, std::move(dims), low, high, model_.nextId));
}

std::string GraphBuilder::integers(std::string name, const Dims& values) {
  return integers(std::move(name), values, {std::ssize(values)});
}

std::string GraphBuilder::integers(std::string name, const Dims& values, Shape shape, DType dtype) {
  return constant(std::move(name), Constant::ofInts(values, std::move(shape), dtype)->dense());
}

void GraphBuilder::connect(const std::string& node, int input, const std::string& tensor) {
  model_.functions[0].graph.change(
      ids_.at(node), [&](Node& rewired) { rewired.inputs.at(input) = portOf(tensor); });
}

const TensorType& GraphBuilder::typeOf(const std::string& tensor) const {
  return model_.graph().typeOf(portOf(tensor));
}

Model GraphBuilder::finish() const {
  Model model = model_;
  inferModel(model);
  return model;
}

Port GraphBuilder::portOf(std::string_view tensor) const {
  const TensorName name = parseTensorName(tensor);
  return {ids_.at(std::string(name.node)), name.index};
}

}  // namespace grapnel
