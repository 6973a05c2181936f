#include "core/verify/sized_graph.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "core/analysis/liveness.h"
#include "core/analysis/weights.h"
#include "core/graph/op_reader.h"
#include "core/ops/inference.h"
#include "core/ops/queries.h"
#include "core/runtime/executor.h"
#include "core/runtime/feeds.h"
#include "core/verify/region.h"
#include "kernels/arrays.h"

namespace grapnel {

namespace {

// An op that nothing is known of most often keeps the shape of its data. A branch reads its
// condition, and then what each side gives.
Shape likeAnInput(const Graph& graph, const Node& node, int port, const Shape& known) {
  for (int input = 0; input < node.inputCount(); ++input) {
    const TensorType& type = graph.inputType(node, (input + port) % node.inputCount());
    if (type.dtype == node.output(port).dtype && type.shape.hasRank() &&
        compatible(type.shape, known))
      return unify(withoutSymbols(known), type.shape);
  }
  return known;
}

// Such ops give a known shape for known operands, unless those do not fit them.
bool lacksAShape(const Graph& graph, const Node& node) {
  const bool slides =
      node.op->category == Category::Convolution || node.op->category == Category::Pooling;
  const std::optional<Dims>& target = graph.inputType(node, 1).values;
  return (slides || (node.is(Kind::Reshape) && target && allKnown(*target))) &&
         node.op->inferShapes && !node.output().shape.isComplete();
}

}  // namespace

Shape withSizesMadeUp(const Shape& shape) {
  constexpr Dim kMadeUp = 12;
  return madeUpShape(shape, kMadeUp, kMadeUp);
}

bool hasAnEmptyOne(const InputShapes& shapes) {
  return std::ranges::count(shapes | std::views::values, 0, product) > 0;
}

std::string toString(const InputShapes& shapes) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> parts;
  for (const auto& [name, dims] : shapes | std::views::take(kMostNamed))
    parts.push_back(fmt::format("{} for {}", toString(Shape(dims)), name));
  return fmt::format("{}", fmt::join(parts, ", "));
}

const TensorType& SizedGraph::typeOf(Port tensor) {
  while (exact_.size() <= tensor.node) inferNext();
  return sized_.typeOf(tensor);
}

bool SizedGraph::isExact(Port tensor) {
  return typeOf(tensor).shape.isComplete() &&
         (exact_[tensor.node] || flat_->typeOf(tensor).shape.isComplete());
}

const Node* SizedGraph::firstMisfit() {
  while (!misfit_ && exact_.size() < flat_->size()) inferNext();
  return misfit_ ? &sized_[*misfit_] : nullptr;
}

void SizedGraph::computeIfSmall(const Node& node, std::vector<TensorType>& types) {
  if (types.size() != 1 || !types[0].shape.isComplete() ||
      types[0].shape.elements() > kMaxTrackedValues)
    return;
  TensorType& type = types[0];
  if (const ConstantPtr known = inferredValue(type)) {
    small_[{node.id, 0}] = known->dense();
    return;
  }
  if (!isPure(node) || !isNumeric(type.dtype) || !whyNotRunnable(node).empty()) return;
  std::vector<Tensor> inputs;
  for (const Port input : node.inputs) {
    const Node& source = sized_[input.node];
    if (!small_.contains(input) && !source.is(Kind::Absent)) return;
    inputs.push_back(source.is(Kind::Absent) ? evaluate(source, {})[0] : small_[input]);
  }
  try {
    const Tensor value = node.constant() ? node.constant()->dense() : evaluate(node, inputs).at(0);
    small_[{node.id, 0}] = value;
    type.stored = Constant::of(value);
    if (!isIndex(type)) return;
    if (Dims values = integersIn(value); allKnown(values)) type.values = std::move(values);
  } catch (const Error&) {
    return;
  }
}

void SizedGraph::inferNext() {
  const auto id = static_cast<NodeId>(exact_.size());
  const Node& open = (*flat_)[id];
  const auto node = std::make_shared<Node>(open);
  const bool isInput = open.is(Kind::Input);
  const bool infers = open.op->inferShapes && !isInput;
  std::vector<TensorType> types = infers ? inferOutputs(sized_, open) : open.outputs.all();
  bool exact = std::ranges::all_of(open.inputs, [&](Port input) { return exact_[input.node]; });
  for (int port = 0; port < std::ssize(types); ++port) {
    TensorType& type = types[port];
    exact = exact && (infers || !type.presumption);
    type = TensorType(type.presumed());
    type.shape = unify(type.shape, open.output(port).shape);
    if (type.dtype == DType::Unknown) type.dtype = open.output(port).dtype;
    if (isInput && shapes_.contains(open.name) && compatible(type.shape, shapes_[open.name]))
      type.shape = shapes_[open.name];
  }
  computeIfSmall(open, types);
  node->outputs = types;
  if (exact && !misfit_ && (lacksAShape(sized_, *node) || !shapeConflictAt(sized_, *node).empty()))
    misfit_ = id;
  for (int port = 0; port < std::ssize(types); ++port) {
    Shape& shape = types[port].shape;
    exact = exact && shape.isComplete();
    shape = withSizesMadeUp(infers ? shape : likeAnInput(sized_, open, port, shape));
  }
  node->outputs = std::move(types);
  exact_.push_back(exact);
  sized_.put(id, node);
}

}  // namespace grapnel
