#include "core/ops/inference.h"

#include <algorithm>
#include <utility>

#include "core/graph/op_reader.h"
#include "core/ops/queries.h"

namespace grapnel {
namespace {

Layout layoutAfterTranspose(const Graph& graph, const Node& node) {
  const TensorType& input = graph.inputType(node, 0);
  const Dims* order = node.reader().permutation(graph, node);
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
  if (std::ranges::none_of(outputs, isImage, &TensorType::shape)) return;
  const LayoutFacts& facts = node.op->layout;
  if (node.is(Kind::Transpose)) outputs[0].layout = layoutAfterTranspose(graph, node);
  for (const int index : outputsWithRole(node, PortRole::Data)) {
    if (index >= std::ssize(outputs)) break;
    TensorType& output = outputs[index];
    if (!isImage(output.shape) || output.layout != Layout::Unknown) continue;
    if (facts.role != LayoutRole::Agnostic) {
      output.layout = node.dataFormat();
    } else if (facts.form != LayoutForm::Parallel) {
      output.layout = inheritedLayout(graph, node, output.shape.rank());
    }
  }
}

// Sizes are taken to fit an int32, and so is what a model computes from them, unless that would
// overflow even for small sizes, as a hash does.
bool overflowsInt32(Dim value) {
  constexpr Dim kSmallSize = 64;
  return !std::in_range<std::int32_t>(substitute(value, [](Dim) { return kSmallSize; }));
}

void dropUnfitValues(TensorType& type) {
  const bool integral =
      type.dtype == DType::Int32 || type.dtype == DType::Int64 || type.dtype == DType::Bool;
  if (type.values && (!integral || std::ssize(*type.values) != type.shape.elements() ||
                      type.shape.elements() > kMaxTrackedValues))
    type.values.reset();
  if (type.values && type.dtype == DType::Int32)
    std::ranges::replace_if(*type.values, overflowsInt32, kUnknown);
}

// Ops fail on a negative size, or give it a meaning of their own, as a Reshape does to −1. So a
// size such as n − 1 is only presumed.
void settlePresumption(TensorType& type) {
  const auto mayBeNegative = [](Dim size) { return size != kUnknown && !isAtMost(0, size); };
  if (!type.presumption && std::ranges::none_of(type.shape.dims(), mayBeNegative)) return;
  TensorType likely = type.presumed();
  if (likely.layout == Layout::Unknown) likely.layout = type.layout;
  for (int axis = 0; axis < type.shape.rank(); ++axis)
    if (mayBeNegative(type.shape[axis])) type.shape = type.shape.with(axis, kUnknown);
  type.presume(std::move(likely));
}

std::vector<TensorType> applyRule(const Graph& graph, const Node& node) {
  std::vector<TensorType> outputs = node.reader().declaredOutputs(graph, node);
  try {
    Inference inference(graph, node, outputs);
    if (node.op->inferShapes) node.op->inferShapes(inference);
  } catch (const MissingAttribute&) {
    // The validator reports it.
    outputs = node.reader().declaredOutputs(graph, node);
  }
  std::ranges::for_each(outputs, dropUnfitValues);
  inferLayouts(graph, node, outputs);
  std::ranges::for_each(outputs, settlePresumption);
  return outputs;
}

Shape withSymbols(Shape shape, NodeId node, std::size_t port) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Dim symbol = unnamedDim(Dim{node} << 28 | static_cast<Dim>(port) << 8 | axis);
    if (shape[axis] == kUnknown) shape = shape.with(axis, symbol);
  }
  return shape;
}

}  // namespace

std::optional<Dims> valuesOf(const TensorType& type) {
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
    TensorType& type = outputs[port];
    type.shape = withSymbols(type.shape, node, port);
    if (!type.presumption) continue;
    TensorType likely = type.presumed();
    likely.shape = withSymbols(likely.shape, node, port);
    type.presume(std::move(likely));
  }
}

std::optional<Graph> presumingInputs(const Graph& graph, const Node& node) {
  std::optional<Graph> presuming;
  for (const Port input : node.inputs) {
    if (!(presuming ? *presuming : graph).typeOf(input).presumption) continue;
    auto types = transformed(graph[input.node].outputs.all(), &TensorType::presumed);
    if (!presuming) presuming = graph;
    presuming->setOutputs(input.node, std::move(types));
  }
  return presuming;
}

std::vector<TensorType> inferOutputs(const Graph& graph, const Node& node) {
  std::vector<TensorType> outputs = applyRule(graph, node);
  if (const auto presuming = node.op->inferShapes ? presumingInputs(graph, node) : std::nullopt) {
    const std::vector<TensorType> likely = applyRule(*presuming, node);
    for (std::size_t port = 0; port < std::min(outputs.size(), likely.size()); ++port)
      outputs[port].presume(likely[port].presumed());
  }
  nameUnknownDims(node.id, outputs);
  return outputs;
}

}  // namespace grapnel
