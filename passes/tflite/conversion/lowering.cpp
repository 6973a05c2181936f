#include "passes/tflite/conversion/lowering.h"

#include <fmt/ranges.h>

#include "core/analysis/weights.h"
#include "core/history/wide_readers.h"
#include "core/ops/inference.h"
#include "core/ops/ports.h"
#include "core/ops/shapes.h"
#include "core/tflite/dialect.h"
#include "core/tflite/ops/checker.h"
#include "core/tflite/ops/ops.h"
#include "kernels/transpose.h"
#include "passes/tflite/conversion/legalize.h"

namespace grapnel::tflite {

namespace {

// What the file stored of a tensor need not hold in TFLite, where it may be signed or turned.
std::shared_ptr<const std::vector<Label>> namesOf(const Node& node) {
  if (!node.labels) return nullptr;
  auto labels = std::make_shared<std::vector<Label>>(*node.labels);
  for (Label& label : *labels) label.stored = {};
  return labels;
}

}  // namespace

void Lowering::failOnOpenSizes() {
  fail("its sizes or parameters are not known; --input-shape may settle them");
}

int Lowering::rankOf(Port x) const {
  if (!shapeOf(x).hasRank()) failOnOpenSizes();
  return shapeOf(x).rank();
}

Dim Lowering::known(Dim size) const {
  if (!isKnown(size)) failOnOpenSizes();
  return size;
}

Port Lowering::put(Node added) {
  const NodeId id = added.id = first_ + count_++;
  added.name = added.op->name;
  added.reader().complete(graph_, added);
  added.outputs = inferOutputs(graph_, added);
  if (std::string breach = breachAt(graph_, added); !breach.empty()) {
    breach.pop_back();
    fail("its {}", breach);
  }
  if (!added.op->kernel && !added.constant())
    fail("its {} does not take these quantized values", added.name);
  graph_.put(id, std::make_shared<Node>(std::move(added)));
  return {id, 0};
}

Port Lowering::add(Blueprint blueprint) {
  return put(assemble(std::move(blueprint), [&](const Operand& operand) {
    return put(dialect().constant(operand.value));
  }));
}

Port Lowering::op(std::string_view name, std::vector<Port> inputs, Attributes attributes) {
  return addWithinLimits(*this, make(name, std::move(inputs), std::move(attributes)).node);
}

Port Lowering::constant(const Tensor& value) {
  return put(dialect().constant(Constant::of(value)));
}

Port Lowering::integers(const Dims& values) {
  Dims narrow = values;
  for (Dim& value : narrow) value = std::clamp<Dim>(known(value), -INT32_MAX, INT32_MAX);
  return constant(Constant::ofInts(narrow, {std::ssize(values)})->dense());
}

Port Lowering::integer(Dim value) {
  return constant(Tensor::filled(DType::Int32, {}, static_cast<double>(known(value))));
}

Port Lowering::number(double value) {
  return constant(Tensor::filled(typeOf(input(0)), {}, value));
}

// Weights are rearranged at once, also where they are quantized.
Port Lowering::transposed(Port x, const Dims& permutation) {
  if (std::ranges::is_sorted(permutation)) return x;
  const bool isDequantized = graph_[x.node].is("DEQUANTIZE");
  const Port source = isDequantized ? graph_[x.node].inputs[0] : x;
  const ConstantPtr value = constantBehind(graph_, source);
  if (!value) return op("TRANSPOSE", {x, integers(permutation)});
  const ConstantPtr moved = Constant::of(transpose(value->dense(), permutation));
  if (!graph_.typeOf(source).quantization) return put(dialect().constant(moved));
  Quantization quantization = *graph_.typeOf(source).quantization;
  quantization.axis = quantization.scales.size() > 1
                          ? static_cast<int>(inverseOf(permutation).at(quantization.axis))
                          : 0;
  const Port weights = put(quantizedConstant(moved, quantization));
  return isDequantized ? dequantized(weights) : weights;
}

// As a vector of one.
std::optional<Port> Lowering::sizeWhenRun(Port x, Dim size) {
  std::vector<Port> holders{x};
  std::ranges::copy(node.inputs, std::back_inserter(holders));
  for (const Port holder : holders) {
    const Dims sizes = shapeOf(holder).dims();
    if (const auto place = std::ranges::find(sizes, size); size != kUnknown && place != sizes.end())
      return gathered(sizesOf(holder), 0, {place - sizes.begin()});
  }
  return std::nullopt;
}

Port Lowering::reshaped(Port x, const Shape& shape) {
  if (provablyEqual(shapeOf(x), shape)) return x;
  if (!shape.hasRank()) failOnOpenSizes();
  const Dims sizes = withMinusOne(shape);
  // Beside a 0, a −1 could be any size.
  int mayInfer = std::ranges::count(sizes, 0) == 0 ? 1 : 0;
  if (std::ranges::count(sizes, -1) <= mayInfer) return op("RESHAPE", {x, integers(sizes)});
  std::vector<Port> parts;
  for (const Dim size : shape.dims()) {
    const std::optional<Port> part = isKnown(size) ? integers({size}) : sizeWhenRun(x, size);
    if (!part && mayInfer-- == 0) failOnOpenSizes();
    parts.push_back(part ? *part : integers({-1}));
  }
  return op("RESHAPE", {x, op("CONCATENATION", parts)});
}

Port Lowering::unsqueezed(Port x, int axis) {
  const Shape shape = shapes::joined(shapes::joined(shapes::part(shapeOf(x), 0, axis), {1}),
                                     shapes::part(shapeOf(x), axis));
  const bool isDequantized = graph_[x.node].is("DEQUANTIZE");
  if (const Port source = isDequantized ? graph_[x.node].inputs[0] : x;
      isDequantized && constantBehind(graph_, source)) {
    Quantization quantization = *graph_.typeOf(source).quantization;
    if (quantization.scales.size() > 1 && quantization.axis >= axis) ++quantization.axis;
    const Tensor value = constantBehind(graph_, source)->dense().reshaped(shape.dims());
    return dequantized(put(quantizedConstant(Constant::of(value), quantization)));
  }
  return shape.isComplete() ? reshaped(x, shape) : op("EXPAND_DIMS", {x, integer(axis)});
}

Port Lowering::dequantized(Port x) {
  Blueprint floats = make("DEQUANTIZE", {x});
  setOutputType(floats.node, DType::Float32);
  return add(floats);
}

Port Lowering::squeezed(Port x, int axis) {
  const Shape shape = shapes::reduced(shapeOf(x), Dims{axis}, false);
  return shape.isComplete() ? reshaped(x, shape)
                            : op("SQUEEZE", {x}, {{"squeeze_dims", Dims{axis}}});
}

Port Lowering::cast(Port x, DType to) { return typeOf(x) == to ? x : add(dialect().cast(x, to)); }

Port Lowering::padded(Port x, const onnx::Margins& margins, std::optional<Port> filler) {
  Dims begin;
  Dims end;
  Dims added;
  for (std::size_t axis = 0; axis < margins.before.size(); ++axis) {
    const Dim before = known(margins.before[axis]);
    const Dim after = known(margins.after[axis]);
    begin.push_back(std::max<Dim>(-before, 0));
    end.push_back(after < 0 ? after : INT32_MAX);
    added.insert(added.end(), {std::max<Dim>(before, 0), std::max<Dim>(after, 0)});
  }
  if (added.empty()) return x;
  if (std::ranges::max(begin) > 0 || std::ranges::min(end) < 0)
    x = op("STRIDED_SLICE", {x, integers(begin), integers(end), integers(Dims(begin.size(), 1))});
  if (std::ranges::max(added) == 0) return x;
  const Port paddings = constant(Constant::ofInts(added, {std::ssize(begin), 2})->dense());
  return filler ? op("PADV2", {x, paddings, *filler}) : op("PAD", {x, paddings});
}

Port Lowering::gathered(Port x, int axis, const Dims& places) {
  if (places == axesFrom(0, static_cast<int>(places.size())) &&
      std::ssize(places) == shapeOf(x)[axis])
    return x;
  return op("GATHER", {x, integers(places)}, {{"axis", Dim{axis}}});
}

std::vector<NodeId> Lowering::neededFor(Port result) const {
  std::set<NodeId> needed;
  std::vector<Port> open = further_;
  for (open.push_back(result); !open.empty();) {
    const Port tensor = open.back();
    open.pop_back();
    if (isNew(tensor) && needed.insert(tensor.node).second)
      std::ranges::copy(graph_[tensor.node].inputs, std::back_inserter(open));
  }
  return {needed.begin(), needed.end()};
}

std::string Lowering::describe(Port result) const {
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::string> ops;
  for (const NodeId id : neededFor(result))
    if (graph_[id].isOperation()) ops.push_back(graph_[id].op->name);
  if (ops.size() > kMostNamed) return fmt::format("{} of TFLite's ops", ops.size());
  if (ops.empty()) return isNew(result) ? "a constant" : "its input";
  return fmt::format("{}", fmt::join(ops, " → "));
}

void Lowering::replace(Draft& draft, Port result) const {
  const Uses readers = draft.graph().uses(node.id);
  const Node& last = graph_[result.node];
  // To be led to another node, a wide reader would be copied for each of its inputs.
  const bool endsInLayout =
      isNew(result) && last.is(Kind::Transpose) && isNew(last.inputs[0]) &&
      !node.is(Kind::Transpose) &&
      std::ranges::none_of(readers, [&](const Use& use) { return isWide(graph_[use.consumer]); });
  const NodeId heir = endsInLayout ? last.inputs[0].node : result.node;
  std::map<NodeId, NodeId> ids;
  const auto placed = [&](Port tensor) {
    return isNew(tensor) ? Port{ids.at(tensor.node), tensor.index} : tensor;
  };
  for (const NodeId id : neededFor(result)) {
    Node added = graph_[id];
    std::ranges::transform(added.inputs, added.inputs.begin(), placed);
    if (id == heir) {
      added.id = ids[id] = node.id;
      added.name = node.name;
      if (added.outputs.size() == node.outputs.size()) added.labels = namesOf(node);
      draft.put(std::move(added));
    } else {
      const Dims* order = added.reader().permutation(graph_, graph_[id]);
      const Layout layout = order ? layoutReachedBy(*order) : Layout::Unknown;
      added.name = fmt::format(
          "{}/{}", node,
          layout == Layout::Unknown
              ? added.name
              : fmt::format("to_{}", toString(layout, static_cast<int>(order->size()))));
      ids[id] = draft.add(std::move(added)).node;
    }
  }
  for (const Use& use : readers)
    draft.connect(use.consumer, use.input,
                  placed(use.output == 0 ? result : further_.at(use.output - 1)));
  if (!isNew(result)) draft.remove(node.id);
}

}  // namespace grapnel::tflite
