#include "core/analysis/summary.h"

#include <algorithm>

#include "core/analysis/state.h"
#include "core/analysis/totals.h"
#include "core/analysis/units.h"

namespace grapnel {
namespace {

double elementsOf(const Shape& shape) {
  return TensorType{.dtype = DType::UInt8, .shape = shape}.bytes();
}

double multiplyAdds(const Graph& graph, const Node& node) {
  const std::string& op = node.op->name;
  const auto named = [&](std::string_view part) { return op.find(part) != std::string::npos; };
  const auto atLeastOne = [](Dim dim) { return static_cast<double>(std::max<Dim>(dim, 1)); };
  if (node.op->category == Category::MatrixProduct) {
    const bool transposed = node.flag("transpose_a") || node.flag("adj_x");
    return elementsOf(node.output().shape) *
           atLeastOne(graph.inputType(node, 0).shape[transposed ? -2 : -1]);
  }
  if (node.op->category != Category::Convolution) return 0;
  // Each of the three forms applies the whole filter once at each position of the forward output.
  const Shape& filter =
      named("BackpropFilter") ? node.output().shape : graph.inputType(node, 1).shape;
  const Shape& forward = named("Backprop") ? graph.inputType(node, 2).shape : node.output().shape;
  const Dim channels = forward[channelAxis(node.dataFormat(), forward.rank())];
  return elementsOf(filter) * elementsOf(forward) / atLeastOne(channels);
}

const TensorType* parameterOf(const Node& node) {
  if (node.op->category != Category::Weight || !node.inputs.empty()) return nullptr;
  const TensorType& type =
      node.output().contents.empty() ? node.output() : node.output().contents[0];
  const bool quantized = type.dtype == DType::QInt8 || type.dtype == DType::QUInt8;
  return isFloating(type.dtype) || quantized ? &type : nullptr;
}

Summary countNodes(const Graph& graph) {
  Summary summary;
  for (const Node* node : graph.nodes()) {
    if (!node->isInFile()) continue;
    ++summary.nodes;
    ++summary.nodesByOp[node->op->name];
    ++summary.nodesByCategory[node->op->category];
    if (node->op->layout.role == LayoutRole::Sensitive)
      ++summary.nodesByLayout[node->text("data_format")];
  }
  return summary;
}

void addCost(Summary& summary, const Graph& graph, const Node& node, double runs) {
  if (const TensorType* parameter = parameterOf(node)) {
    summary.parameters += elementsOf(parameter->shape);
    summary.parameterBytes += parameter->bytes();
  }
  summary.multiplyAdds += runs * multiplyAdds(graph, node);
  summary.bytesTransposed += runs * bytesTransposed(node);
  if (node.output().shape.isComplete()) return;
  const Category category = node.op->category;
  summary.multiplyAddsAreOpen |=
      category == Category::Convolution || category == Category::MatrixProduct;
  summary.bytesTransposedAreOpen |= node.is("Transpose");
}

std::vector<Port> portsOf(const std::vector<ModelSignature::Tensor>& tensors) {
  std::vector<Port> ports(tensors.size());
  std::ranges::transform(tensors, ports.begin(), &ModelSignature::Tensor::port);
  return ports;
}

}  // namespace

const ModelSignature* firstSignature(const Model& model) {
  const auto exists = [&](const ModelSignature::Tensor& tensor) {
    return model.graph().find(tensor.port.node) != nullptr;
  };
  for (const ModelSignature& signature : model.signatures)
    if (std::ranges::all_of(signature.outputs, exists) &&
        std::ranges::all_of(signature.inputs, exists))
      return &signature;
  return nullptr;
}

std::vector<Port> modelInputs(const Model& model) {
  if (const ModelSignature* signature = firstSignature(model)) return portsOf(signature->inputs);
  std::vector<Port> inputs;
  for (const Node* node : model.graph().nodes())
    if (node->is("Placeholder") || node->is("PlaceholderV2")) inputs.push_back({node->id, 0});
  return inputs;
}

std::vector<Port> modelOutputs(const Model& model) {
  if (const ModelSignature* signature = firstSignature(model)) return portsOf(signature->outputs);
  const Graph& graph = model.graph();
  std::vector<Port> outputs;
  // Its callers reach its functions through its objects, past the main graph.
  if (model.loading.hasObjects && model.signatures.empty()) return outputs;
  const NodeSet initializers(model.loading.initializers.begin(), model.loading.initializers.end());
  for (const Node* node : graph.nodes())
    if (graph.uses(node->id).empty() && !savesOrInitializes(graph, *node) &&
        !initializers.contains(node->id))
      outputs.push_back({node->id, 0});
  return outputs;
}

double bytesTransposed(const Node& node) {
  return node.is("Transpose") ? node.output().bytes() : 0;
}

Summary summarize(const Graph& graph) {
  Summary summary = countNodes(graph);
  for (const Node* node : graph.nodes()) addCost(summary, graph, *node, 1);
  return summary;
}

Summary summarize(const Model& model) {
  Summary summary = countNodes(model.graph());
  const RunningTotals totals(model);
  for (int function = 0; function < std::ssize(model.functions); ++function)
    for (const Graph& graph = model.graph(function); const Node* node : graph.nodes())
      if (const double runs = totals.runsOf(function, node->id); runs > 0)
        addCost(summary, graph, *node, runs);
  return summary;
}

std::string Summary::describeMultiplyAdds() const {
  return atLeast(formatCount(multiplyAdds), multiplyAddsAreOpen);
}

std::string Summary::describeTransposed() const {
  return atLeast(formatBytes(bytesTransposed), bytesTransposedAreOpen);
}

}  // namespace grapnel
