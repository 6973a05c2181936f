#include "core/ops/inference.h"

#include <algorithm>

#include "core/ops/ports.h"

namespace grapnel {
namespace {

std::vector<TensorType> declaredOutputs(const Node& node) {
  std::vector<TensorType> outputs;
  outputs.reserve(node.op->signature.outputs.size());
  for (const Argument& argument : node.op->signature.outputs) {
    const auto& list = node.attribute<std::vector<DType>>(argument.typeListAttribute);
    for (int i = 0, length = node.lengthOf(argument); i < length; ++i) {
      DType& dtype = outputs.emplace_back().dtype;
      dtype = argument.typeAttribute.empty() ? argument.dtype : node.dtype(argument.typeAttribute);
      if (i < std::ssize(list)) dtype = list[i];
    }
  }
  return outputs;
}

// Graphs written by hand often leave out `T`. An input of the same type then tells it.
void completeTypes(const Graph& graph, const Node& node, std::vector<TensorType>& outputs) {
  const Signature& signature = node.op->signature;
  if (outputs.empty() || outputs[0].dtype != DType::Unknown) return;
  if (signature.inputs.empty() || signature.outputs[0].typeAttribute.empty()) return;
  if (signature.inputs[0].typeAttribute == signature.outputs[0].typeAttribute)
    outputs[0].dtype = graph.inputType(node, 0).dtype;
}

void useStoredShapes(const Node& node, std::vector<TensorType>& outputs) {
  const auto* stored = &node.attribute<std::vector<Shape>>("_output_shapes");
  // The dataset ops declare theirs.
  if (stored->empty() && node.op->name.starts_with("IteratorGetNext"))
    stored = &node.attribute<std::vector<Shape>>("output_shapes");
  if (!node.op->registered) outputs.resize(stored->size());
  for (std::size_t i = 0; i < std::min(stored->size(), outputs.size()); ++i)
    outputs[i].shape = (*stored)[i];

  // In Grappler's dumps, a variable is an argument that says what it holds.
  const auto& shapes = node.attribute<std::vector<Shape>>("_handle_shapes");
  const auto& dtypes = node.attribute<std::vector<DType>>("_handle_dtypes");
  if (!outputs.empty() && shapes.size() == 1 && dtypes.size() == 1)
    outputs[0].contents = {{.dtype = dtypes[0], .shape = shapes[0]}};
}

bool isImage(const TensorType& type) { return type.shape.rank() == 4 || type.shape.rank() == 5; }

Layout layoutAfterTranspose(const Graph& graph, const Node& node) {
  const TensorType& input = graph.inputType(node, 0);
  const std::optional<Dims>& order = graph.inputType(node, 1).values;
  if (!order || std::ssize(*order) != input.shape.rank()) return Layout::Unknown;
  const Layout reached = layoutReachedBy(*order);
  return reached == input.layout ? Layout::Unknown : reached;
}

// The layout of the first data input of that rank which has one.
Layout inheritedLayout(const Graph& graph, const Node& node, int rank) {
  for (const int input : inputsWithRole(node, PortRole::Data)) {
    const TensorType& type = graph.inputType(node, input);
    if (type.layout != Layout::Unknown && type.shape.rank() == rank) return type.layout;
  }
  return Layout::Unknown;
}

void inferLayouts(const Graph& graph, const Node& node, std::vector<TensorType>& outputs) {
  if (std::ranges::none_of(outputs, isImage)) return;
  const LayoutFacts& facts = node.op->layout;
  if (node.is("Transpose")) outputs[0].layout = layoutAfterTranspose(graph, node);
  for (const int index : outputsWithRole(node, PortRole::Data)) {
    TensorType& output = outputs[index];
    if (!isImage(output) || output.layout != Layout::Unknown) continue;
    if (facts.role != LayoutRole::Agnostic) {
      output.layout = node.dataFormat();
    } else if (facts.form != LayoutForm::Parallel) {
      output.layout = inheritedLayout(graph, node, output.shape.rank());
    }
  }
}

void dropUnfitValues(TensorType& type) {
  const bool integral = type.dtype == DType::Int32 || type.dtype == DType::Int64;
  if (type.values && (!integral || std::ssize(*type.values) != type.shape.elements() ||
                      type.shape.elements() > kMaxTrackedValues))
    type.values.reset();
}

}  // namespace

std::optional<Dims> Inference::values(int index) const {
  const TensorType& type = input(index);
  if (type.values) return type.values;
  const Dim count = type.shape.elements();
  if (!isKnown(count) || count > kMaxTrackedValues) return std::nullopt;
  return Dims(count, kUnknown);
}

std::optional<Dims> Inference::knownValues(int index) const {
  auto all = values(index);
  return all && allKnown(*all) ? all : std::nullopt;
}

Dim Inference::scalar(int index) const {
  const auto& all = input(index).values;
  return all && all->size() == 1 ? all->front() : kUnknown;
}

Shape Inference::shapeFromValues(int index) const {
  const auto dims = values(index);
  return dims ? Shape(*dims) : Shape();
}

TensorType& Inference::output(int index) {
  return index < outputCount() ? outputs_[index] : discarded_;
}

void Inference::setAll(const Shape& shape) {
  for (TensorType& type : outputs_) type.shape = shape;
}

void Inference::forward(int inputIndex, int outputIndex) {
  TensorType& type = output(outputIndex);
  const DType declared = type.dtype;
  type = input(inputIndex);
  if (declared != DType::Unknown) type.dtype = declared;
}

void nameUnknownDims(NodeId node, std::vector<TensorType>& outputs) {
  for (std::size_t port = 0; port < outputs.size(); ++port) {
    Shape& shape = outputs[port].shape;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const Dim symbol = kUnknown + 1 + (Dim{node} << 28 | static_cast<Dim>(port) << 8 | axis);
      if (shape[axis] == kUnknown) shape = shape.with(axis, symbol);
    }
  }
}

std::vector<TensorType> inferOutputs(const Graph& graph, const Node& node) {
  std::vector<TensorType> outputs = declaredOutputs(node);
  completeTypes(graph, node, outputs);
  if (node.op->inferShapes) {
    Inference inference(graph, node, outputs);
    node.op->inferShapes(inference);
  } else {
    useStoredShapes(node, outputs);
  }
  std::ranges::for_each(outputs, dropUnfitValues);
  inferLayouts(graph, node, outputs);
  nameUnknownDims(node.id, outputs);
  return outputs;
}

}  // namespace grapnel
